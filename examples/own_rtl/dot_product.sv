// The integrator's ports at its default parameters, on a design that shares nothing with it:
// one multiplier, one input a cycle.
//
//     snnrtl sim integrator --rtl examples/own_rtl/dot_product.sv
module dot_product #(
    parameter int INPUTS = 16
) (
    input  logic                clk,
    input  logic                rst,
    input  logic                s_axis_tvalid,
    output logic                s_axis_tready,
    input  logic [8*INPUTS-1:0] s_axis_tdata,
    input  logic                s_axis_weights_tvalid,
    output logic                s_axis_weights_tready,
    input  logic [8*INPUTS-1:0] s_axis_weights_tdata,
    output logic                m_axis_tvalid,
    input  logic                m_axis_tready,
    output logic signed  [19:0] m_axis_tdata
);
    typedef enum logic [1:0] {EMPTY, IDLE, ADDING, DONE} state_t;
    state_t state;
    logic [8*INPUTS-1:0] counts, weights;
    logic [$clog2(INPUTS)-1:0] lane;

    wire signed [8:0] count = {1'b0, counts[8*lane+:8]};
    wire signed [7:0] weight = weights[8*lane+:8];
    wire signed [15:0] product = count * weight;

    assign s_axis_tready = state == IDLE && !s_axis_weights_tvalid;
    assign s_axis_weights_tready = state == EMPTY || state == IDLE;
    assign m_axis_tvalid = state == DONE;

    always_ff @(posedge clk) begin
        case (state)
            EMPTY, IDLE:
                if (s_axis_weights_tvalid) begin
                    weights <= s_axis_weights_tdata;
                    state <= IDLE;
                end else if (s_axis_tvalid && s_axis_tready) begin
                    counts <= s_axis_tdata;
                    m_axis_tdata <= 0;
                    lane <= 0;
                    state <= ADDING;
                end
            ADDING: begin
                m_axis_tdata <= m_axis_tdata + product;
                lane <= lane + 1;
                if (lane == INPUTS - 1) state <= DONE;
            end
            DONE: if (m_axis_tready) state <= IDLE;
        endcase
        if (rst) state <= EMPTY;
    end
endmodule
