// Plays a file of input beats into a design as fast as it takes them, and records every output.
// bulk.py replaces the two comments in capitals.
`timescale 1ns/1ps

module harness;
    // SIZES

    reg clk = 0;
    reg rst = 1;
    reg [8*IN_BYTES+7:0] record;  // a mask that names the port, then the word
    reg [INPUTS-1:0] in_valid = 0;
    reg [8*IN_BYTES-1:0] in_word;
    wire [INPUTS-1:0] in_ready;
    wire [OUTPUTS-1:0] out_valid;
    reg [63:0] cycle = 0, first_input = 0, last_input = 0, last_output = 0;
    reg [63:0] patience, longest_answer;
    integer stimulus;
    // INSTANCE

    initial begin
        if (!$value$plusargs("patience=%d", patience)) $finish;
        if (!$value$plusargs("longest_answer=%d", longest_answer)) $finish;
        stimulus = $fopen("stimulus.bin", "rb");
        open_responses;
        forever #5 clk = !clk;
    end

    task stop(input [8*8-1:0] reason);
        begin
            close_responses;
            $display("snnrtl: end %0s %0d %0d", reason, cycle, first_input);
            $finish;
        end
    endtask

    always @(posedge clk) begin
        cycle <= cycle + 1;
        if (rst) begin
            rst <= 0;
        end else if ((in_valid & ~in_ready) !== in_valid || out_valid !== 0 || in_valid == 0) begin
            if (^{in_ready, out_valid} === 1'bx) stop("unknown");
            if (out_valid != 0) begin
                write_responses;
                last_output <= cycle;
            end
            if ((in_valid & ~in_ready) == 0) begin
                if (in_valid[0] && first_input == 0) first_input <= cycle;
                if (in_valid != 0) last_input <= cycle;
                if ($fread(record, stimulus) == IN_BYTES + 1) begin
                    in_valid <= record[8*IN_BYTES+:INPUTS];
                    in_word <= record[8*IN_BYTES-1:0];
                end else begin
                    in_valid <= 0;
                end
            end
        end
    end

    // Kept off the clock, where every statement costs simulation speed.
    initial forever begin
        #2560;
        $display("snnrtl: at %0d", $ftell(stimulus) / (IN_BYTES + 1));
        $fflush;
        if (cycle - last_input > patience && cycle - last_output > patience)
            stop(in_valid == 0 ? "quiet" : "hang");
        else if (cycle - last_input > longest_answer + 2 * patience)
            stop("endless");
    end
endmodule
