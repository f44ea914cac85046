// Each result is the dot product of the counts and the latest weights, under any loads, stalls
// and resets. With WEIGHTS the block is count_conv, and they are fixed.
module proof (
    input clk, again, offer, offer_load, pick, ready,
    input [`INPUTS*`COUNT_BITS-1:0] any_counts,
    input [`INPUTS*`WEIGHT_BITS-1:0] any_weights,
    output reached
);
    wire rst, in_valid, in_ready, load_valid, load_ready, valid;
    wire [`INPUTS*`COUNT_BITS-1:0] counts;
    wire [`INPUTS*`WEIGHT_BITS-1:0] load;
    wire [`RESULT_BITS-1:0] potential;

`ifdef WEIGHTS
    wire [`INPUTS*`WEIGHT_BITS-1:0] weights = `WEIGHTS;
`else
    reg [`INPUTS*`WEIGHT_BITS-1:0] weights = 0;
    always @(posedge clk) if (load_valid && load_ready) weights <= load;
    any_source #(`INPUTS * `WEIGHT_BITS) loader (clk, rst, offer_load, load_ready, any_weights, load_valid, load);
`endif

    integer n;
    reg signed [`COUNT_BITS:0] count;
    reg signed [`RESULT_BITS-1:0] expected;
    always @* begin
        expected = 0;
        for (n = 0; n < `INPUTS; n = n + 1) begin
            count = counts[n*`COUNT_BITS+:`COUNT_BITS];
            count[`COUNT_BITS] = `SIGNED && count[`COUNT_BITS-1];
            expected = expected + count * $signed(weights[n*`WEIGHT_BITS+:`WEIGHT_BITS]);
        end
    end

    any_reset reset (clk, again, rst);
    any_source #(`INPUTS * `COUNT_BITS) source (clk, rst, offer, in_ready, any_counts, in_valid, counts);
`ifdef WEIGHTS
    count_conv dut (
`else
    integrator dut (
        .s_axis_weights_tvalid(load_valid), .s_axis_weights_tready(load_ready),
        .s_axis_weights_tdata(load),
`endif
        .clk(clk), .rst(rst),
        .s_axis_tvalid(in_valid), .s_axis_tready(in_ready), .s_axis_tdata(counts),
        .m_axis_tvalid(valid), .m_axis_tready(ready), .m_axis_tdata(potential)
    );
    in_order #(`RESULT_BITS, `LATENCY) order (
        clk, rst, pick, in_valid && in_ready, valid, ready, expected, potential, reached
    );
endmodule
