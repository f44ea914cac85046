// A stream part passes every beat on once, in order. A broadcast does so on both of its outputs.
module proof (
    input clk, again, offer, pick, ready, copy_ready, is_open,
    input [`BITS-1:0] choice,
    output reached
);
    wire rst, in_valid, in_ready, valid, copy_valid, stalled, checked;
    wire [`BITS-1:0] in_data, data, copy_data;
    wire push = in_valid && in_ready;

    any_reset reset (clk, again, rst);
    any_source #(`BITS) source (clk, rst, offer, in_ready, choice, in_valid, in_data);
    stream_part dut (
        .clk(clk), .rst(rst),
`ifdef BROADCAST
        .m_axis_copy_tvalid(copy_valid), .m_axis_copy_tready(copy_ready),
        .m_axis_copy_tdata(copy_data),
`endif
`ifdef STREAM_GATE
        .is_open(is_open),
`endif
        .s_axis_tvalid(in_valid), .s_axis_tready(in_ready), .s_axis_tdata(in_data),
        .m_axis_tvalid(valid), .m_axis_tready(ready), .m_axis_tdata(data)
    );
    keeps_the_rules #(`BITS) rules (clk, rst, valid, ready, data, stalled);
    in_order #(`BITS, 0) order (clk, rst, pick, push, valid, ready, in_data, data, checked);
`ifdef BROADCAST
    keeps_the_rules #(`BITS) copy_rules (clk, rst, copy_valid, copy_ready, copy_data);
    in_order #(`BITS, 0) copy_order (clk, rst, pick, push, copy_valid, copy_ready, in_data, copy_data);
`endif

    // An empty part takes a beat.
`ifdef BROADCAST
    always @* if (!rst && !valid && !copy_valid) assert (in_ready);
`elsif STREAM_GATE
    always @* if (!rst && !valid) assert (in_ready == is_open);
    always @* if (!is_open) assert (!push);
`else
    always @* if (!rst && !valid) assert (in_ready);
`endif
    assign reached = stalled && checked;
endmodule
