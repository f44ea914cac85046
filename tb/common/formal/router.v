// One input is watched, and the local output. Every flit says in its top bits where it came from.
// All five sources offer what they like, and the five sinks stall as they like.
// With FAIR, the watched input sends only to this core, and must get its turn.
module proof (
    input clk, again, pick,
    input [4:0] offer, ready, any_last, any_data,
    input [9:0] any_x, any_y,
    output reached
);
    wire rst, checked;
    wire [4:0] in_valid, in_ready, in_last, valid, last, is_local;
    wire [29:0] in_flit [0:4];
    wire [29:0] flit;

    any_reset reset (clk, again, rst);
    genvar n;
    generate for (n = 0; n < 5; n = n + 1) begin : side
        wire [1:0] free_x, free_y;
        wire data;
        any_source #(6) source (
            clk, rst, offer[n], in_ready[n], {any_last[n], any_data[n], any_x[2*n+:2], any_y[2*n+:2]},
            in_valid[n], {in_last[n], data, free_x, free_y}
        );
`ifdef FAIR
        wire [1:0] x = n == `WATCHED ? 1 : free_x, y = n == `WATCHED ? 1 : free_y;
`else
        wire [1:0] x = free_x, y = free_y;
`endif
        localparam [2:0] TAG = n;
        // The router is core (1, 1) of chip (1, 1). From north and south, x is not looked at.
        assign in_flit[n] = {TAG, 4'b0, data, 8'h11, 4'b0, 3'b0, y, 3'b0, x};
        assign is_local[n] = y == 1 && (x == 1 || n == 1 || n == 3);
    end endgenerate

    router dut (
        .clk(clk), .rst(rst),
        .s_axis_tvalid(in_valid[0]), .s_axis_tready(in_ready[0]), .s_axis_tdata(in_flit[0]), .s_axis_tlast(in_last[0]),
        .s_axis_north_tvalid(in_valid[1]), .s_axis_north_tready(in_ready[1]), .s_axis_north_tdata(in_flit[1]), .s_axis_north_tlast(in_last[1]),
        .s_axis_east_tvalid(in_valid[2]), .s_axis_east_tready(in_ready[2]), .s_axis_east_tdata(in_flit[2]), .s_axis_east_tlast(in_last[2]),
        .s_axis_south_tvalid(in_valid[3]), .s_axis_south_tready(in_ready[3]), .s_axis_south_tdata(in_flit[3]), .s_axis_south_tlast(in_last[3]),
        .s_axis_west_tvalid(in_valid[4]), .s_axis_west_tready(in_ready[4]), .s_axis_west_tdata(in_flit[4]), .s_axis_west_tlast(in_last[4]),
        .m_axis_tvalid(valid[0]), .m_axis_tready(ready[0]), .m_axis_tdata(flit), .m_axis_tlast(last[0]),
        .m_axis_north_tready(ready[1]), .m_axis_east_tready(ready[2]),
        .m_axis_south_tready(ready[3]), .m_axis_west_tready(ready[4])
    );

    // A packet goes where its first flit says.
    reg in_packet = 0, was_local = 0, out_packet = 0;
    reg [2:0] sender = 0, others = 0;
    reg [1:0] waiting = 0, idle = 0;
    wire taken = in_valid[`WATCHED] && in_ready[`WATCHED];
    wire goes_here = in_packet ? was_local : is_local[`WATCHED];
    wire push = taken && goes_here;
    wire is_ours = valid[0] && flit[29:27] == `WATCHED;
    wire moves = valid[0] && ready[0];
    wire pop = is_ours && ready[0];

    always @(posedge clk) begin
        if (taken) {in_packet, was_local} <= {!in_last[`WATCHED], goes_here};
        if (moves) {out_packet, sender} <= {!last[0], flit[29:27]};
        waiting <= waiting + push - pop;
        others <= waiting == 0 || pop ? 0 : others + (moves && last[0]);
        idle <= waiting != 0 && !valid[0] && !out_packet ? idle + 1 : 0;
        if (rst) {in_packet, out_packet, waiting, others, idle} <= 0;
    end

    always @* if (!rst) begin
        if (valid[0] && out_packet) assert (flit[29:27] == sender);  // packets stay whole
`ifdef FAIR
        assert (others <= 4);
        assert (idle <= 1);
`endif
    end
`ifdef FAIR
    assign reached = !rst && others == 2 && pop;
`else
    in_order #(2, 31) order (
        clk, rst, pick, push, is_ours, ready[0],
        {in_last[`WATCHED], in_flit[`WATCHED][22]}, {last[0], flit[22]}, checked
    );
    assign reached = checked;
`endif
endmodule
