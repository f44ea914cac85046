// Each result is the sum of the weights that the window selects, and its comparison.
// A loadable block gets one load, of any weights, with no stalls; that keeps the problem small.
module proof (
    input clk, again, offer, pick, take,
    input [`TAPS-1:0] choice,
    input [`TAPS*`WEIGHT_BITS-1:0] any_weights,
    output reached
);
    wire rst, in_valid, in_ready, valid, fired;
    wire [`TAPS-1:0] spikes;
    wire [`SUM_BITS-1:0] sum;
`ifdef LOADABLE
    reg [`TAPS*`WEIGHT_BITS-1:0] weights = 0;
    reg loading = 0;
    wire load_ready, ready = 1, resets = 0, offers = 1;
    always @(posedge clk) begin
        if (rst) weights <= any_weights;
        loading <= rst || (loading && !load_ready);
    end
`else
    wire [`TAPS*`WEIGHT_BITS-1:0] weights = `WEIGHTS;
    wire ready = take, resets = again, offers = offer;
`endif

    integer tap;
    reg signed [`SUM_BITS-1:0] expected;
    always @* begin
        expected = 0;
        for (tap = 0; tap < `TAPS; tap = tap + 1)
            if (spikes[tap]) expected = expected + $signed(weights[tap*`WEIGHT_BITS+:`WEIGHT_BITS]);
    end

    any_reset reset (clk, resets, rst);
    any_source #(`TAPS) source (clk, rst, offers, in_ready, choice, in_valid, spikes);
    lut_conv dut (
        .clk(clk), .rst(rst),
`ifdef LOADABLE
        .s_axis_weights_tvalid(loading), .s_axis_weights_tready(load_ready),
        .s_axis_weights_tdata(weights),
`endif
        .s_axis_tvalid(in_valid), .s_axis_tready(in_ready), .s_axis_tdata(spikes),
        .m_axis_tvalid(valid), .m_axis_tready(ready), .m_axis_tdata(sum), .m_axis_tuser(fired)
    );
    in_order #(`SUM_BITS + 1, `LATENCY) order (
        clk, rst, pick, in_valid && in_ready, valid, ready,
        {expected >= `THRESHOLD, expected}, {fired, sum}, reached
    );
endmodule
