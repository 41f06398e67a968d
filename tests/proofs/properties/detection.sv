// `detect` announces whatever one channel does. The test sets that channel's outputs free.
`include "ports.svh"
`include "twins.svh"

module detection (input clk);
  inputs_t in;
  outputs_t due, said;
  wire streams, load_port;
  twins twins (.*);

  // The alarm of a damaged image falls again, and a reply may report it after that.
  reg misreplied = 0, alarmed = 0;
  always @(posedge clk) begin
    misreplied <= in.aresetn && load_port;
    alarmed <= in.aresetn && (alarmed || said.alarm);
  end

  always @* begin
    if (streams) a_difference_on_a_stream_is_announced: assert (said.alarm);
    if (misreplied) a_wrong_reply_is_announced_a_cycle_later: assert (said.alarm || alarmed);
    if (said.heartbeat) the_heartbeat_is_never_forged: assert (due.heartbeat);
    witness_a_word_comes_out: assert (!due.m_tvalid || due.alarm);
  end
endmodule
