// Aggregator into de-aggregator: any one target comes out exactly as often as it went in, under
// any stalls, and any requests, limits and resets in the first OFFERS cycles.
module proof (
    input clk, again, offer, offer_limit, ready,
    input [`TARGET_BITS:0] any_target,
    input [`TARGET_BITS-1:0] any_choice,
    input [`LIMIT_BITS-1:0] any_limit,
    output reached
);
    wire rst, in_valid, in_ready, in_last, limit_valid, limit_ready;
    wire link_valid, link_ready, link_last, valid, last;
    wire [`TARGET_BITS-1:0] target, axon_event;
    wire [`LIMIT_BITS-1:0] limit;
    wire [`PACKET_BITS-1:0] packet;

    reg [4:0] age = 0;
    wire early = age <= `OFFERS;
    always @(posedge clk) age <= age + early;

    any_reset reset (clk, again && early, rst);
    any_source #(`TARGET_BITS + 1) source (clk, rst, offer && early, in_ready, any_target, in_valid, {in_last, target});
    any_source #(`LIMIT_BITS) limits (clk, rst, offer_limit && early, limit_ready, any_limit, limit_valid, limit);
    aggregator packer (
        .clk(clk), .rst(rst),
        .s_axis_tvalid(in_valid), .s_axis_tready(in_ready), .s_axis_tdata(target), .s_axis_tlast(in_last),
        .s_axis_limit_tvalid(limit_valid), .s_axis_limit_tready(limit_ready), .s_axis_limit_tdata(limit),
        .m_axis_tvalid(link_valid), .m_axis_tready(link_ready), .m_axis_tdata(packet), .m_axis_tlast(link_last)
    );
    deaggregator unpacker (
        .clk(clk), .rst(rst),
        .s_axis_tvalid(link_valid), .s_axis_tready(link_ready), .s_axis_tdata(packet), .s_axis_tlast(link_last),
        .m_axis_tvalid(valid), .m_axis_tready(ready), .m_axis_tdata(axon_event), .m_axis_tlast(last)
    );

    reg [`TARGET_BITS-1:0] chosen = 0;
    reg [4:0] owed = 0;
    reg [3:0] quiet = 0;
    reg inside_request = 0, twice = 0;
    wire taken = in_valid && in_ready;
    wire enters = taken && target == chosen;
    wire leaves = valid && ready && axon_event == chosen;
    wire drained = quiet == 8;

    always @(posedge clk) begin
        if (rst) chosen <= any_choice;
        owed <= owed + enters - leaves;
        twice <= twice || owed == 2;
        if (taken) inside_request <= !in_last;
        quiet <= taken || inside_request || valid ? 0 : quiet + !drained;
        if (rst) {owed, quiet, inside_request, twice} <= 0;
    end

    always @* if (!rst) begin
        if (leaves) assert (owed != 0);
        if (drained) assert (owed == 0);
    end
    assign reached = !rst && twice && (`DRAINS ? drained : owed == 0);
endmodule
