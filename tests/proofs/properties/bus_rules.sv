// A sound core obeys the rules of its buses, if its neighbour does.
`include "ports.svh"
`include "neighbour.svh"
`include "stream_rules.svh"
`include "lite_rules.svh"

module bus_rules (input clk);
  inputs_t in;
  outputs_t out;
  neighbour neighbour (.*);
  core sound (.*);
  stream_rules streams (.*);
`ifdef LOADABLE
  lite_rules load_port (.*);
`endif
endmodule
