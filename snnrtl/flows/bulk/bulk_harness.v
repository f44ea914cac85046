// Plays a file of input beats into a design, and records every output.
// bulk.py replaces the two comments in capitals.
`timescale 1ns/1ps

module harness;
    // SIZES

    reg clk = 0;
    reg rst = 1;
    reg [8*IN_BYTES+15:0] record;  // the port's number, then the word
    reg [INPUTS-1:0] in_valid = 0;
    reg [8*IN_BYTES-1:0] in_word;
    wire [INPUTS-1:0] in_ready;
    reg [OUTPUTS-1:0] out_ready = ~0;
    wire [OUTPUTS-1:0] out_offered;
    wire [OUTPUTS-1:0] out_valid = out_offered & out_ready;
    reg may_offer = 1;
    reg [63:0] cycle, first_input = 0, last_input = 0, last_output = 0;
    reg exhausted = 0, watches_inside = 0;
    reg [63:0] patience, longest_answer;
    // Once so many samples have ended, it waits only this long for a beat too many.
    reg [63:0] samples, afterwards, ended = 0;
    integer stimulus;
    // INSTANCE

    initial begin
        if (!$value$plusargs("patience=%d", patience)) $finish;
        if (!$value$plusargs("longest_answer=%d", longest_answer)) $finish;
        if (!$value$plusargs("samples=%d", samples)) samples = ~0;
        if (!$value$plusargs("afterwards=%d", afterwards)) afterwards = patience;
        watches_inside = $test$plusargs("inside") != 0;
        stimulus = $fopen("stimulus.bin", "rb");
        open_responses;
        forever #5 clk = !clk;
    end

    task stop(input [8*8-1:0] reason);
        begin
            close_responses;
            $display("snnrtl: end %0s %0d %0d", reason, $time / 10, first_input);
            $finish;
        end
    endtask

    // Every statement on the clock costs simulation speed, so most cycles run just one.
    wire unknown = ^{in_ready, out_valid} === 1'bx;
    wire needs_beat = (in_valid & ~in_ready) == 0 && !exhausted;
    wire busy = rst || unknown || needs_beat || out_valid != 0;

    always @(posedge clk) if (busy) begin
        cycle = $time / 10;
        if (rst) begin
            rst <= 0;
        end else begin
            if (unknown) stop("unknown");
            if (out_valid != 0) begin
                write_responses;
                last_output <= cycle;
            end
            if (needs_beat) begin
                if (in_valid[DATA_INPUTS-1:0] != 0 && first_input == 0) first_input <= cycle;
                last_input <= cycle;
                if (!may_offer) begin
                    in_valid <= 0;
                end else if ($fread(record, stimulus) == IN_BYTES + 2) begin
                    in_valid <= 1 << record[8*IN_BYTES+:16];
                    in_word <= record[8*IN_BYTES-1:0];
                end else begin
                    in_valid <= 0;
                    exhausted <= 1;
                end
            end
        end
    end

    // Each spell has its own odds, for the source and for each sink. The last one is calm.
    generate if (STALLS) begin : stalls
        reg [4*OUTPUTS+3:0] odds = 0;
        integer n;
        always @(posedge clk) begin
            if ($urandom % 128 == 0)
                for (n = 0; n <= OUTPUTS; n = n + 1) odds[4*n+:4] <= $urandom % 8;
            for (n = 0; n < OUTPUTS; n = n + 1) out_ready[n] <= exhausted || moves(odds[4*n+:4]);
            may_offer <= moves(odds[4*OUTPUTS+:4] / 2 + 1);
        end
    end endgenerate

    function moves(input [3:0] odds);
        moves = odds < 3 || $urandom % (1 << (odds - 2)) == 0;
    endfunction

    initial forever begin
        #2560;
        $display("snnrtl: at %0d", $ftell(stimulus) / (IN_BYTES + 2));
        $fflush;
        if (exhausted && ended >= samples && afterwards < patience) patience = afterwards;
        if ($time / 10 - last_input > patience && $time / 10 - last_output > patience)
            stop(exhausted ? "quiet" : "hang");
        else if ($time / 10 - last_input > longest_answer + 2 * patience)
            stop("endless");
    end
endmodule
