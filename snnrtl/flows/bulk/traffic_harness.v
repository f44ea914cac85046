// Every core of a mesh sends its own file of flits at once, each flit no earlier than its time.
// Every flit that comes out is recorded. traffic.py replaces the two comments in capitals.
`timescale 1ns/1ps

module harness;
    // SIZES

    reg clk = 0, rst = 1;
    reg [CORES-1:0] in_valid = 0, out_ready = ~0, exhausted = 0;
    wire [CORES-1:0] in_ready, out_valid;
    reg [63:0] in_word [0:CORES-1];
    wire [63:0] out_word [0:CORES-1];
    reg [95:0] next [0:CORES-1];  // its cycle, then the word
    reg [95:0] record;
    reg [31:0] cycle = 0, quiet = 0, stalls;
    integer sources [0:CORES-1];
    integer responses, source, n;
    // INSTANCE

    task fetch(input integer core);
        begin
            source = sources[core];
            exhausted[core] = $fread(record, source) != 12;
            next[core] = record;
        end
    endtask

    initial begin
        if (!$value$plusargs("stalls=%d", stalls)) $finish;
        responses = $fopen("responses.hex", "w");
        for (n = 0; n < CORES; n = n + 1) begin
            sources[n] = $fopen($sformatf("core%0d.bin", n), "rb");
            fetch(n);
        end
        forever #5 clk = !clk;
    end

    always @(posedge clk) begin
        rst <= 0;
        cycle <= cycle + 1;
        quiet <= quiet + 1;
        if (!rst) for (n = 0; n < CORES; n = n + 1) begin
            if (out_valid[n] && out_ready[n]) begin
                $fdisplay(responses, "%h%h%h", cycle, n, out_word[n]);
                quiet <= 0;
            end
            out_ready[n] <= $urandom % 100 >= stalls;
            if (!in_valid[n] || in_ready[n]) begin
                in_valid[n] <= 0;
                if (!exhausted[n] && next[n][95:64] <= cycle + 1 && $urandom % 100 >= stalls) begin
                    in_valid[n] <= 1;
                    in_word[n] <= next[n][63:0];
                    fetch(n);
                end
            end
        end
        if (cycle % 65536 == 0) begin
            $display("snnrtl: alive");
            $fflush;
        end
        if (quiet > PATIENCE) begin
            $fclose(responses);
            $finish;
        end
    end
endmodule
