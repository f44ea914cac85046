// Every memory of the design is an instance of this module. For an ASIC, replace it.
//
// FILE        If given, this is a ROM with those contents, and `write` is never high.
// REGISTERED  1: `entry` is the word at `address` of the latest edge at which `read` was high,
//                or zero if `clear` was high too.
//             0: `entry` is the word at `address` now.
// No result depends on a word in the cycle in which it is written, or on one that never was.
//
// A tool looks for FILE in its working folder, unless SNNRTL_MEMORY_FOLDER is defined as another,
// in quotes and with a final slash.
`timescale 1ns/1ps
/* verilator lint_off DECLFILENAME */
/* verilator lint_off UNUSEDSIGNAL */
/* verilator coverage_off */

module top_memory #(
    parameter WIDTH = 1,
    parameter DEPTH = 2,
    parameter ADDRESS_BITS = 1,
    parameter REGISTERED = 1,
    parameter FILE = ""
) (
    input clk,
    input write,
    input [ADDRESS_BITS-1:0] write_address,
    input [WIDTH-1:0] value,
    input read,
    input clear,
    input [ADDRESS_BITS-1:0] address,
    output [WIDTH-1:0] entry
);
    (* no_rw_check *) reg [WIDTH-1:0] words [0:DEPTH-1];

    generate
        if (FILE == "") begin : ram
            always @(posedge clk) if (write) words[write_address] <= value;
        end else begin : rom
`ifdef SNNRTL_MEMORY_FOLDER
            initial $readmemh({`SNNRTL_MEMORY_FOLDER, FILE}, words);
`else
            initial $readmemh(FILE, words);
`endif
        end
        if (REGISTERED != 0) begin : registered
            reg [WIDTH-1:0] held;
            always @(posedge clk) if (read) held <= clear ? {WIDTH{1'b0}} : words[address];
            assign entry = held;
        end else begin : direct
            assign entry = words[address];
        end
    endgenerate
endmodule
