// Models of the 7-series cells that packed designs use, for benches and proofs. `snnrtl synth`
// runs the bench on yosys's own models, which checks these in turn.
`timescale 1ns/1ps
/* verilator lint_off DECLFILENAME */
/* verilator coverage_off */

module LUT1 #(parameter [1:0] INIT = 0) (input I0, output O);
    assign O = INIT[I0];
endmodule

module LUT2 #(parameter [3:0] INIT = 0) (input I0, I1, output O);
    assign O = INIT[{I1, I0}];
endmodule

module LUT3 #(parameter [7:0] INIT = 0) (input I0, I1, I2, output O);
    assign O = INIT[{I2, I1, I0}];
endmodule

module LUT4 #(parameter [15:0] INIT = 0) (input I0, I1, I2, I3, output O);
    assign O = INIT[{I3, I2, I1, I0}];
endmodule

module LUT5 #(parameter [31:0] INIT = 0) (input I0, I1, I2, I3, I4, output O);
    assign O = INIT[{I4, I3, I2, I1, I0}];
endmodule

module LUT6 #(parameter [63:0] INIT = 0) (input I0, I1, I2, I3, I4, I5, output O);
    assign O = INIT[{I5, I4, I3, I2, I1, I0}];
endmodule

module LUT6_2 #(parameter [63:0] INIT = 0) (input I0, I1, I2, I3, I4, I5, output O5, O6);
    assign O5 = INIT[{1'b0, I4, I3, I2, I1, I0}];
    assign O6 = INIT[{I5, I4, I3, I2, I1, I0}];
endmodule

module CARRY4 (input CI, CYINIT, input [3:0] S, DI, output [3:0] O, CO);
    wire c0 = CI | CYINIT;
    wire c1 = S[0] ? c0 : DI[0];
    wire c2 = S[1] ? c1 : DI[1];
    wire c3 = S[2] ? c2 : DI[2];
    assign O = S ^ {c3, c2, c1, c0};
    assign CO = {S[3] ? c3 : DI[3], c3, c2, c1};
endmodule

module RAM32X1S (input WCLK, WE, A0, A1, A2, A3, A4, D, output O);
    reg [31:0] bits;
    always @(posedge WCLK) if (WE) bits[{A4, A3, A2, A1, A0}] <= D;
    assign O = bits[{A4, A3, A2, A1, A0}];
endmodule

module RAM32M (
    input WCLK, WE, input [4:0] ADDRA, ADDRB, ADDRC, ADDRD,
    input [1:0] DIA, DIB, DIC, DID, output [1:0] DOA, DOB, DOC, DOD
);
    reg [7:0] words[0:31];
    always @(posedge WCLK) if (WE) words[ADDRD] <= {DID, DIC, DIB, DIA};
    assign DOA = words[ADDRA][1:0];
    assign DOB = words[ADDRB][3:2];
    assign DOC = words[ADDRC][5:4];
    assign DOD = words[ADDRD][7:6];
endmodule
