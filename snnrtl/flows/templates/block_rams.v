{# The 7-series block RAMs, after Xilinx's UG473, in the modes that yosys uses: no output registers
   and no ECC. A word is bytes of nine bits, each with its parity bit on top. #}
{% for kind, count in rows.items() %}
{% set lanes = count // 32 %}
{% set top = 13 if lanes == 2 else 14 %}
module {{ kind }} (
    input CLKARDCLK, CLKBWRCLK, ENARDEN, ENBWREN, RSTRAMARSTRAM, RSTRAMB,
    input REGCEAREGCE, REGCEB, RSTREGARSTREG, RSTREGB,
    input [{{ 13 if lanes == 2 else 15 }}:0] ADDRARDADDR, ADDRBWRADDR,
    input [{{ lanes - 1 }}:0] WEA,
    input [{{ 2 * lanes - 1 }}:0] WEBWE,
    input [{{ 8 * lanes - 1 }}:0] DIADI, DIBDI,
    input [{{ lanes - 1 }}:0] DIPADIP, DIPBDIP,
{% if lanes == 4 %}
    input CASCADEINA, CASCADEINB,
    output CASCADEOUTA, CASCADEOUTB,
{% endif %}
    output [{{ 8 * lanes - 1 }}:0] DOADO, DOBDO,
    output [{{ lanes - 1 }}:0] DOPADOP, DOPBDOP
);
    parameter RAM_MODE = "TDP", WRITE_MODE_A = "WRITE_FIRST", WRITE_MODE_B = "WRITE_FIRST";
    parameter RAM_EXTENSION_A = "NONE", RAM_EXTENSION_B = "NONE", DOA_REG = 0, DOB_REG = 0;
    parameter READ_WIDTH_A = 0, READ_WIDTH_B = 0, WRITE_WIDTH_A = 0, WRITE_WIDTH_B = 0;
    parameter [{{ 9 * lanes - 1 }}:0] INIT_A = 0, INIT_B = 0, SRVAL_A = 0, SRVAL_B = 0;
{% for name, some in (("INIT", count), ("INITP", count // 8)) %}
{% for n in range(some) %}
    parameter [255:0] {{ "%s_%02X" % (name, n) }} = 0;
{% endfor %}
{% endfor %}
    localparam LANES = {{ lanes }};
    // A simple dual-port RAM of the full width reads on A and writes on B, with the pins of both.
    localparam WIDE_READ = READ_WIDTH_A > 9 * LANES, WIDE_WRITE = WRITE_WIDTH_B > 9 * LANES;

    reg [8:0] bytes[0:{{ 32 * count - 1 }}];
    reg [255:0] data[0:{{ count - 1 }}], parity[0:{{ count // 8 - 1 }}];
    integer n;
    initial begin
{% for n in range(count) %}
        data[{{ n }}] = {{ "INIT_%02X" % n }};
{% endfor %}
{% for n in range(count // 8) %}
        parity[{{ n }}] = {{ "INITP_%02X" % n }};
{% endfor %}
        for (n = 0; n < {{ 32 * count }}; n = n + 1)
            bytes[n] = {parity[n / 256][n % 256], data[n / 32][n % 32 * 8 +: 8]};
    end

    // Each is the parity bits, then the data.
    reg [9*LANES-1:0] out_A = INIT_A, out_B = INIT_B;
{% for side, clock, enable, reset, address, writes in (
    ("A", "CLKARDCLK", "ENARDEN", "RSTRAMARSTRAM", "ADDRARDADDR", "WEA"),
    ("B", "CLKBWRCLK", "ENBWREN", "RSTRAMB", "ADDRBWRADDR", "WEBWE"),
) %}
{% set width = "WRITE_WIDTH_" ~ side %}
{% set mode = "WRITE_MODE_" ~ side %}

    localparam READ_BYTES_{{ side }} = READ_WIDTH_{{ side }} < 9 ? 1 : READ_WIDTH_{{ side }} / 9;
    localparam READ_BITS_{{ side }} = READ_WIDTH_{{ side }} < 1 ? 1 : READ_WIDTH_{{ side }} < 9 ? READ_WIDTH_{{ side }} : 8;
    localparam WRITE_BYTES_{{ side }} = {{ width }} < 9 ? {{ width }} > 0 : {{ width }} / 9;
    localparam WRITE_BITS_{{ side }} = {{ width }} < 1 ? 1 : {{ width }} < 9 ? {{ width }} : 8;
    wire [{{ top }}:0] at_{{ side }} = {{ address }}[{{ top }}:0];
    wire [7:0] writes_{{ side }} = RAM_EXTENSION_{{ side }} == "NONE"{% if lanes == 4 %} || {{ address }}[15] == (RAM_EXTENSION_{{ side }} == "UPPER"){% endif %} ? {{ writes }} : 0;
    wire [63:0] data_{{ side }} = WIDE_WRITE ? {DIBDI, DIADI} : DI{{ side }}DI;
    wire [7:0] parity_{{ side }} = WIDE_WRITE ? {DIPBDIP, DIPADIP} : DIP{{ side }}DIP;
    wire is_written_{{ side }} = {{ width }} > 0 && writes_{{ side }} != 0;
    reg is_upper_{{ side }} = 0;

    always @(posedge {{ clock }}) if ({{ enable }}) begin : port_{{ side }}
        integer lane, place;
        reg [8:0] one;
        reg [63:0] got;
        reg [7:0] got_parity;
        for (lane = 0; lane < WRITE_BYTES_{{ side }}; lane = lane + 1) if (writes_{{ side }}[lane]) begin
            place = at_{{ side }} / 8 / WRITE_BYTES_{{ side }} * WRITE_BYTES_{{ side }} + lane;
            one = bytes[place];
            one[at_{{ side }} % 8 / WRITE_BITS_{{ side }} * WRITE_BITS_{{ side }} +: WRITE_BITS_{{ side }}] = data_{{ side }}[8 * lane +: WRITE_BITS_{{ side }}];
            if ({{ width }} >= 9) one[8] = parity_{{ side }}[lane];
            bytes[place] <= one;
        end
        if (READ_WIDTH_{{ side }} > 0 && ({{ reset }} || !is_written_{{ side }} || {{ mode }} != "NO_CHANGE")) begin
            {got, got_parity} = 0;
            for (lane = 0; lane < READ_BYTES_{{ side }}; lane = lane + 1) begin
                one = bytes[at_{{ side }} / 8 / READ_BYTES_{{ side }} * READ_BYTES_{{ side }} + lane];
                got[8 * lane +: 8] = one[7:0] >> at_{{ side }} % 8 / READ_BITS_{{ side }} * READ_BITS_{{ side }};
                got_parity[lane] = one[8];
                if (is_written_{{ side }} && writes_{{ side }}[lane] && {{ mode }} == "WRITE_FIRST")
                    {got_parity[lane], got[8 * lane +: 8]} = {parity_{{ side }}[lane], data_{{ side }}[8 * lane +: 8]};
            end
            out_{{ side }} <= {{ reset }} ? SRVAL_{{ side }} : {got_parity[LANES-1:0], got[8*LANES-1:0]};
{% if side == "A" %}
            if (WIDE_READ) out_B <= {{ reset }} ? SRVAL_B : {got_parity[LANES +: LANES], got[8*LANES +: 8*LANES]};
{% endif %}
{% if lanes == 4 %}
            is_upper_{{ side }} <= {{ address }}[15];
{% endif %}
        end
    end
{% if lanes == 4 %}
    assign CASCADEOUT{{ side }} = out_{{ side }}[0];
    assign {DOP{{ side }}DOP, DO{{ side }}DO} = RAM_EXTENSION_{{ side }} == "UPPER" && !is_upper_{{ side }} ? CASCADEIN{{ side }} : out_{{ side }};
{% else %}
    assign {DOP{{ side }}DOP, DO{{ side }}DO} = out_{{ side }};
{% endif %}
{% endfor %}
endmodule
{% endfor %}
