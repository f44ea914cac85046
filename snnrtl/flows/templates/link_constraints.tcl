{% macro pins(link, way, wires) %}[get_ports {{ "{" }}{% for wire in wires %}{{ ports[link ~ "_" ~ way ~ "_" ~ wire] }}{{ " " if not loop.last }}{% endfor %}}]{% endmacro %}
{% macro crossing(limit, from, to) %}
{% if is_xdc %}
set_max_delay -datapath_only {{ limit }} -from {{ from }} -to {{ to }}
{%- else %}
set_max_delay {{ limit }} -from {{ from }} -to {{ to }}
set_false_path -hold -from {{ from }} -to {{ to }}
{%- endif %}
{% endmacro %}
{{ signature }}
# The timing of {{ top }}'s links, with that module as the top. Set the periods, in ns.
set period {{ period }}
{% for link in links %}
set {{ link }}_period {{ period }}
{% endfor %}

# A pin may leave up to an eighth of a cycle from the forwarded clock's falling edge. The board may
# add as much again, which leaves the receiver a quarter on each side of the rising edge.
create_clock -name clk -period $period [get_ports clk]
{% for link in links %}
{% set sent = pins(link, "tx", ["down", "valid", "data", "credits"]) %}
{% set received = pins(link, "rx", ["down", "valid", "data"]) %}
{% set own, far = "[get_clocks clk]", "[get_clocks " ~ link ~ "_rx]" %}

create_generated_clock -name {{ link }}_tx -source [get_ports clk] -divide_by 1 -invert [get_ports {{ link }}_tx_clk]
set_output_delay -clock {{ link }}_tx -max [expr {0.375 * $period}] {{ sent }}
set_output_delay -clock {{ link }}_tx -min [expr {-0.375 * $period}] {{ sent }}
create_clock -name {{ link }}_rx -period ${{ link }}_period [get_ports {{ link }}_rx_clk]
set_input_delay -clock {{ link }}_rx -clock_fall -max [expr {0.25 * ${{ link }}_period}] {{ received }}
set_input_delay -clock {{ link }}_rx -clock_fall -min [expr {-0.25 * ${{ link }}_period}] {{ received }}
# What crosses clocks takes less than a cycle of the faster one. A clock group would undo this.
set shorter [expr {min($period, ${{ link }}_period)}]
{{ crossing("$shorter", far, own) }}
{{ crossing("$shorter", own, far) }}
{{ crossing("[expr {0.5 * $" ~ link ~ "_period}]", pins(link, "rx", ["credits"]), own) }}
{% endfor %}
