// The pool's ports at its default parameters, with a bug that most windows do not show.
//
//     snnrtl sim pool --rtl examples/own_rtl/max_of_four.v
module max_of_four (
    input             clk,
    input             rst,
    input             s_axis_tvalid,
    output            s_axis_tready,
    input      [31:0] s_axis_tdata,
    output reg        m_axis_tvalid,
    input             m_axis_tready,
    output reg  [7:0] m_axis_tdata,
    output reg  [1:0] m_axis_tuser
);
    wire [7:0] a, b, c, d;
    assign {d, c, b, a} = s_axis_tdata;

    wire b_wins = b > a;
    wire d_wins = d >= c;
    wire [7:0] low = b_wins ? b : a;
    wire [7:0] high = d_wins ? d : c;
    wire high_wins = high > low;

    assign s_axis_tready = m_axis_tready || !m_axis_tvalid;

    always @(posedge clk) begin
        if (s_axis_tready) begin
            m_axis_tvalid <= s_axis_tvalid;
            m_axis_tdata <= high_wins ? high : low;
            m_axis_tuser <= {high_wins, high_wins ? d_wins : b_wins};
        end
        if (rst) m_axis_tvalid <= 0;
    end
endmodule
