// Two ends of a link. The solver picks in each step which clocks have an edge, and which ends are
// reset. Every register, and every wire between the ends, starts at any value; an end's first edge
// is in reset. Flits are followed from `a`'s input to `b`'s skid buffer, which has its own proof.
//
// `taken` is the reference: a queue of what `a` took since the path was last empty after a reset.
// The proof has three parts.
//   WAIT     When an end has waited after a reset, the other end has truly answered.
//   RESETS   With any wait that does that, `b` is up only while the reference is `live`.
//   neither  While it is live, `b` gives exactly its flits, in order.
module proof (
    input clk, again, offer, take, offer_back, take_back,
    input [1:0] any_edge_a, any_edge_b,
    input [7:0] any_reset_a, any_reset_b,
    input [5:0] word, word_back,  // tlast and tdata; they cross in two halves
    output reached
);
    // Wide choices make edges common and resets rare, for the random search of traces.
    reg a_was_reset = 0, b_was_reset = 0;
    wire edge_a = |any_edge_a, rst_a = &any_reset_a || !a_was_reset;
    wire edge_b = |any_edge_b, rst_b = &any_reset_b || !b_was_reset;
    always @(posedge clk) {a_was_reset, b_was_reset} <= {a_was_reset, b_was_reset} | {edge_a, edge_b};

    wire up_a, up_b, ready, pins_are_due;
    wire [7:0] a_out, b_out;  // down, valid, data and credits
    wire [8:0] a_in, b_in;    // and the clock above them
    chip_link a (
        .clk(edge_a), .rst(rst_a), .link_up(up_a), .m_axis_tready(take_back),
        .s_axis_tvalid(offer), .s_axis_tready(ready), .s_axis_tdata(word[4:0]), .s_axis_tlast(word[5]),
        .link_tx_down(a_out[7]), .link_tx_valid(a_out[6]), .link_tx_data(a_out[5:3]), .link_tx_credits(a_out[2:0]),
        .link_rx_down(a_in[7]), .link_rx_valid(a_in[6]), .link_rx_data(a_in[5:3]), .link_rx_credits(a_in[2:0]),
        .link_rx_clk(a_in[8])
    );
    chip_link b (
        .clk(edge_b), .rst(rst_b), .link_up(up_b), .m_axis_tready(take),
        .s_axis_tvalid(offer_back), .s_axis_tdata(word_back[4:0]), .s_axis_tlast(word_back[5]),
        .link_tx_down(b_out[7]), .link_tx_valid(b_out[6]), .link_tx_data(b_out[5:3]), .link_tx_credits(b_out[2:0]),
        .link_rx_down(b_in[7]), .link_rx_valid(b_in[6]), .link_rx_data(b_in[5:3]), .link_rx_credits(b_in[2:0]),
        .link_rx_clk(b_in[8])
    );
    link_wires there (clk, edge_a, a_out, b_in, pins_are_due), back (clk, edge_b, b_out, a_in);

    // The path, from `a` to `b` and back again. Each of these is the design's wire of that name.
    wire a_down = a.link_end_down;
    wire a_in_packet = a.link_end_sender_admit_in_packet;
    wire a_is_cut = a.link_end_sender_admit_is_cut;
    wire [2:0] sent = a.link_end_sender_sent;
    wire [2:0] sent_gray = a.link_end_sender_sent_gray;
    wire is_held = a.link_end_sender_held_tvalid;
    wire [5:0] held = a.link_end_sender_held_tdata;
    wire held_half = a.link_end_sender_width_converter_narrow_part;
    wire is_caught = b.link_end_receiver_parts_tvalid;
    wire [2:0] caught = b.link_end_receiver_parts_tdata;
    wire is_quiet = b.link_end_receiver_far_quiet;
    wire has_half = b.link_end_receiver_width_converter_widen_mark_last_position;
    wire is_joined = b.link_end_receiver_words_tvalid;
    wire [5:0] joined = b.link_end_receiver_words_tdata;
    wire [5:0] slot0 = b.link_end_receiver_stored_cell.words[0];
    wire [5:0] slot1 = b.link_end_receiver_stored_cell.words[1];
    wire [5:0] slot2 = b.link_end_receiver_stored_cell.words[2];
    wire [5:0] slot3 = b.link_end_receiver_stored_cell.words[3];
    wire [2:0] written = b.link_end_receiver_written;
    wire [2:0] written_gray = b.link_end_receiver_written_gray;
    wire [2:0] written_before = b.link_end_receiver_arrived_sync0_late.earlier;
    wire [2:0] arrived0 = b.link_end_receiver_arrived_sync0;
    wire [2:0] arrived1 = b.link_end_receiver_arrived_sync1;
    wire b_down = b.link_end_down;
    wire gives = b.link_end_arrivals_tvalid;
    wire is_accepted = b.link_end_arrivals_tready;
    wire [4:0] given_data = b.link_end_arrivals_tdata;
    wire given_last = b.link_end_arrivals_tlast;
    wire [2:0] passed = b.link_end_receiver_passed;
    wire [2:0] credits_before = a.link_end_sender_credits_sync0_late.earlier;
    wire [2:0] credits0 = a.link_end_sender_credits_sync0;
    wire [2:0] credits1 = a.link_end_sender_credits_sync1;
    wire on_pins = pins_are_due && a_out[7:6] == 2'b01, on_wires = b_in[8:6] == 3'b101;
    wire [23:0] slots = {slot3, slot2, slot1, slot0};

    // Which counts are known to be 0, at each register on their way. One bit for each is far easier
    // for the solver than the counts are. The last part proves these right.
    reg no_sent = 0;
    reg [3:0] no_written = 0;
    reg [4:0] no_passed = 0;
    always @(posedge clk) begin
        if (edge_a) no_sent <= a_down || (no_sent && !up_a);
        if (b_in[8]) no_written[0] <= is_quiet || (no_written[0] && !is_caught);
        no_written[1] <= no_written[0];
        if (edge_b) no_written[3:2] <= {no_written[2], &no_written[1:0]};
        if (edge_b) no_passed[0] <= b_down || (no_passed[0] && !up_b);
        no_passed[2:1] <= {no_passed[1], no_passed[0] && (edge_b || no_passed[1])};
        if (edge_a) no_passed[4:3] <= {no_passed[3], &no_passed[2:1]};
    end

    // The reference. A reset of `a` ends its input; one of `b` ends it altogether.
    reg live = 0, open = 0, is_first = 0, in_packet = 0, is_cut = 0;
    reg [2:0] put = 0, got = 0;
    reg [23:0] taken = 0;
    wire is_empty = a_was_reset && a_is_cut == a_in_packet && !(on_pins || on_wires || is_caught)
        && no_sent && &no_written[1:0] && &no_passed;
    wire starts = !open && is_empty;
    // A slow `b` may still hold an older count in its synchroniser.
    reg was_new0 = 0, was_new1 = 0;
    wire is_new0 = starts ? no_written[2] : was_new0, is_new1 = starts ? &no_written[3:2] : was_new1;
    always @(posedge clk) {was_new0, was_new1} <= edge_b ? {1'b1, is_new0} : {is_new0, is_new1};
    wire enters = edge_a && offer && ready, is_put = enters && !is_cut && (open || starts);
    wire [2:0] next_put = starts ? 0 : put;
    wire a_stops = edge_a && (a_down || rst_a), b_stops = edge_b && b_down;
    wire breaks = b_stops || (b_in[8] && is_quiet && !no_written[0]) || (up_a && !open && !starts) || (up_b && !is_new1);
    always @(posedge clk) begin
        live <= (live || starts) && !breaks;
        open <= (open || starts) && !breaks && !a_stops;
        is_first <= (is_first || starts) && !is_put;
        put <= next_put + is_put;
        got <= starts ? 0 : got + (edge_b && gives && is_accepted);
        if (is_put) taken[6*next_put[1:0]+:6] <= word;
        // The rest of a packet that began before the link fell is not sent.
        if (edge_a && !up_a) is_cut <= in_packet;
        if (enters) {in_packet, is_cut} <= {!word[5], is_cut && !word[5]};
        if (edge_a && rst_a) {in_packet, is_cut} <= 0;
    end

    // An answer is a true one if the question fills every register on the way there and back.
    wire a_asks = a.link_end_asking;
    wire a_has_waited = a.link_end_handshake_waited;
    wire a_far_asking0 = a.link_end_far_asking;
    wire a_far_asking1 = a.link_end_handshake_far_asking_sync0_late.earlier;
    wire a_far_asking2 = a.link_end_handshake_far_asking_sync0;
    wire a_far_asking3 = a.link_end_handshake_far_asking_sync1;
    wire a_far_down0 = a.link_end_far_down;
    wire a_far_down1 = a.link_end_handshake_far_down_sync0_late.earlier;
    wire a_far_down2 = a.link_end_handshake_far_down_sync0;
    wire a_far_down3 = a.link_end_handshake_far_down_sync1;
    wire a_far_valid = a.link_end_receiver_listen_valid;
    wire b_asks = b.link_end_asking;
    wire b_has_waited = b.link_end_handshake_waited;
    wire b_far_asking0 = b.link_end_far_asking;
    wire b_far_asking1 = b.link_end_handshake_far_asking_sync0_late.earlier;
    wire b_far_asking2 = b.link_end_handshake_far_asking_sync0;
    wire b_far_asking3 = b.link_end_handshake_far_asking_sync1;
    wire b_far_down0 = b.link_end_far_down;
    wire b_far_down1 = b.link_end_handshake_far_down_sync0_late.earlier;
    wire b_far_down2 = b.link_end_handshake_far_down_sync0;
    wire b_far_down3 = b.link_end_handshake_far_down_sync1;
    wire b_far_valid = b.link_end_receiver_listen_valid;
    wire a_is_answered = &{
        a_down, a_out[7:6], b_in[7:6], b_far_down0, b_far_valid, b_far_asking0, b_far_asking1, b_far_asking2, b_far_asking3,
        b_was_reset, b_down, b_out[7], a_in[7], a_far_down0, a_far_down1, a_far_down2, a_far_down3,
        no_passed
    };
    wire b_is_answered = &{
        b_down, b_out[7:6], a_in[7:6], a_far_down0, a_far_valid, a_far_asking0, a_far_asking1, a_far_asking2, a_far_asking3,
        a_was_reset, a_down, a_out[7], b_in[7], b_far_down0, b_far_down1, b_far_down2, b_far_down3
    };

`ifdef WAIT
    always @* if (a_was_reset && a_asks && a_has_waited) assert (a_is_answered);
    assign reached = a_was_reset && a_asks && a_has_waited;
`elsif RESETS
    // The design's wait is cut out. It matters only while an end asks.
    wire [1:0] any_wait = $anyseq;
    assign \a.link_end_handshake_waited = any_wait[0] && a_is_answered;
    assign \b.link_end_handshake_waited = any_wait[1] && b_is_answered;

    reg was_up = 0, fell = 0;
    always @(posedge clk) {was_up, fell} <= {was_up || (b_was_reset && up_b), fell || (was_up && !up_b)};
    always @* if (b_was_reset) begin
        if (!up_b) assert (!gives);
        if (up_b) assert ((live || starts) && is_new1);
        if (up_b && up_a) assert (open || starts);  // so nothing is lost while both are up
    end
    assign reached = fell && gives;
`else
    function [2:0] gray(input [2:0] count); gray = count ^ count >> 1; endfunction
    function [2:0] binary(input [2:0] code); binary = code ^ code >> 1 ^ code >> 2; endfunction
    // Places in the reference, counted from its oldest flit.
    function [2:0] after(input [2:0] code); after = binary(code) - got; endfunction
    function [2:0] behind(input [2:0] code); behind = got - binary(code); endfunction
    wire [47:0] twice = {taken, taken};
    wire [47:0] queue = twice >> 6 * got[1:0];
    wire [2:0] owed = put - got, stored = written - got;
    wire [4:0] at_joined = 2 * stored, at_half = at_joined + 2 * is_joined, at_caught = at_half + has_half;
    wire [4:0] at_wires = at_caught + is_caught, at_pins = at_wires + on_wires, at_held = at_pins + on_pins;

    always @* if (live) begin
        if (gives && is_new1) assert (owed != 0 && {given_last, given_data} == queue[5:0]);
        if (is_put && is_first) assert (!in_packet);  // no tail passes for a head
        // The counts cross clocks a bit at a time.
        assert (written_gray == gray(written) && b_out[2:0] == gray(passed));
    end

    // What makes that inductive: where each half of each flit is, and how far each count may lag.
    genvar n;
    generate for (n = 0; n < 4; n = n + 1) begin : slot
        always @* if (live && (n - got & 3) < stored) assert (slots[6*n+:6] == taken[6*n+:6]);
    end endgenerate
    always @* begin
        if (a_was_reset) assert ({a_in_packet, a_is_cut} == {in_packet, is_cut});
        if (no_sent) assert ({sent, sent_gray, is_held, held_half} == 0);
        assert (!(no_written & {|arrived1, |arrived0, |written_before, |{written, written_gray, is_joined, has_half}}));
        assert (!(no_passed & {|credits1, |credits0, |credits_before, |a_in[2:0], |{passed, b_out[2:0]}}));
        if (is_cut) assert (in_packet);
        if (open) assert (live);
        if (live) begin
            assert (a_was_reset && passed == got && owed <= 4 && at_held <= 2 * owed);
            if (was_new1) assert (was_new0 && after(arrived1) <= after(arrived0));
            if (was_new0) assert (after(arrived0) <= after(written_before));
            assert (after(written_before) <= stored && stored <= after(written_before) + 1);
            if (is_joined) assert (joined == queue[3*at_joined+:6] && !has_half);
            if (has_half) assert (joined[5:3] == queue[3*at_half+:3]);
            if (is_caught) assert (caught == queue[3*at_caught+:3]);
            if (on_wires) assert (b_in[5:3] == queue[3*at_wires+:3]);
            if (on_pins) assert (a_out[5:3] == queue[3*at_pins+:3]);
            if (!open) assert (!is_held || a_down);
        end
        if (open) begin
            assert (sent == put && sent_gray == gray(put) && held_half == at_held[0]);
            assert (at_held + (is_held ? 2 - held_half : 0) == 2 * owed);
            if (is_held) assert (held == queue[6*at_held[4:1]+:6]);
            if (is_first) assert (is_cut == in_packet);
            assert (behind(a_in[2:0]) <= 1);
            assert (behind(credits_before) - behind(a_in[2:0]) <= 1);
            assert (behind(credits_before) <= behind(credits0) && behind(credits0) <= behind(credits1));
            assert (behind(credits1) + owed <= 4);
        end
    end
    assign reached = live && gives && owed == 4 && got == 7;
`endif
endmodule

// The forwarded clock's edge comes at any time up to the sender's next, and so does the change of
// each bit of the credits. Then all take one more step.
module link_wires (input clk, has_edge, input [7:0] sent, output reg [8:0] arrived, output reg is_due);
    wire is_time = $anyseq;
    wire [2:0] settles = $anyseq;
    wire forwarded = is_due && (is_time || has_edge);
    wire [2:0] settled = has_edge ? 7 : settles;
    wire [2:0] skewed = sent[2:0] & settled | arrived[2:0] & ~settled;
    always @(posedge clk) begin
        is_due <= has_edge || (is_due && !forwarded);
        arrived <= {forwarded, sent[7:3], skewed};
    end
endmodule
