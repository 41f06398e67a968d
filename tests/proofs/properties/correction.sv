// `correct` outvotes whatever the channel `FREE` does. The test sets that channel's outputs free.
`include "ports.svh"
`include "twins.svh"

module correction (input clk);
  inputs_t in;
  outputs_t due, said;
  wire streams, load_port;
  twins twins (.*);

`ifdef SAME_DISPUTES
  // A dispute changes the timing, so the sound core must hear the free channel's answer too, and
  // what it says of the referee's.
  (* hierconn *) wire [16:0] \twins.faulty.copy.top.body.cut_answer__own ;
  (* hierconn *) wire [16:0] \twins.sound.copy.top.body.cut_answer__own =
    \twins.faulty.copy.top.body.cut_answer__own ;
  (* hierconn *) wire \twins.faulty.copy.top.body.cut_with_referee__own ;
  (* hierconn *) wire \twins.sound.copy.top.body.cut_with_referee__own =
    \twins.faulty.copy.top.body.cut_with_referee__own ;
`endif

  // A second channel that is blamed must raise the alarm, as after a wrong check signal.
  reg other_was_blamed = 0;
  wire other_is_blamed = other_was_blamed || (due.failed & ~(1 << `FREE)) != 0;
  always @(posedge clk) other_was_blamed <= other_is_blamed;

  always @* if (!other_is_blamed) begin
    the_streams_are_the_same: assert (!streams);
    the_load_port_is_the_same: assert (!load_port);
    the_heartbeat_is_the_same: assert (said.heartbeat == due.heartbeat);
    the_alarm_stays_low: assert (!said.alarm);
    witness_a_word_comes_out: assert (!said.m_tvalid);
  end
endmodule
