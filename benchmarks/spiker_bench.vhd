-- Runs one sample through Spiker+'s network, with its input always ready. For each step it prints
-- "step", the cycle in which the network took the input, and the output spikes.
library ieee;
use ieee.std_logic_1164.all;
use std.textio.all;

entity spiker_bench is
  generic (inputs : positive := 784; outputs : positive := 10);
end entity;

architecture simulation of spiker_bench is
  signal clk, rst_n, start : std_logic := '0';
  signal ready, sample : std_logic;
  signal in_spikes : std_logic_vector(inputs - 1 downto 0);
  signal out_spikes : std_logic_vector(outputs - 1 downto 0);
  signal cycle : natural := 0;
begin
  clk <= not clk after 1 ns;
  cycle <= cycle + 1 when rising_edge(clk);
  rst_n <= '1' when cycle > 2 else '0';

  peer : entity work.network
    port map (
      clk => clk, rst_n => rst_n, start => start, ready => ready,
      sample_ready => '1', sample => sample, in_spikes => in_spikes, out_spikes => out_spikes
    );

  stimulus : process
    file raster : text open read_mode is "spikes.txt";
    variable row : line;
    variable spikes : std_logic_vector(in_spikes'range);
  begin
    wait until rising_edge(clk) and ready = '1';
    start <= '1', '0' after 3 ns;
    while not endfile(raster) loop
      readline(raster, row);
      read(row, spikes);
      in_spikes <= spikes;
      wait until rising_edge(clk) and sample = '1';
      write(output, "step " & to_string(cycle) & " " & to_string(out_spikes) & LF);
      -- The first layer registers its input a little after `sample`.
      wait for 6 ns;
    end loop;
    std.env.finish;
  end process;
end architecture;
