// No row starts between a word's write and a commit that passes. A reset counts as a commit.
// The test unplugs each channel's checksum, and here the solver picks what it says.
`include "ports.svh"
`include "neighbour.svh"

module commit_rule (input clk);
  inputs_t in;
  outputs_t out;
  neighbour neighbour (.*);
  core sound (.*);

  // A checksum passes if it comes to zero.
  (* anyseq *) wire [2:0] wrong;
  (* anyseq *) wire [95:0] any;
  wire [31:0] crc_0 = wrong[0] ? any[31:0] : 0;
  wire [31:0] crc_1 = wrong[1] ? any[63:32] : 0;
  wire [31:0] crc_2 = wrong[2] ? any[95:64] : 0;
  wire [2:0] right = {crc_2 == 0, crc_1 == 0, crc_0 == 0};

`ifdef PROTECTED
  (* hierconn *) wire [31:0] \sound.copy.top.body.channel_0.loader.cut_crc = crc_0;
  (* hierconn *) wire [31:0] \sound.copy.top.body.channel_1.loader.cut_crc = crc_1;
  (* hierconn *) wire \sound.copy.top.body.channel_0.loader.checksum.start ;
  wire restart_0 = \sound.copy.top.body.channel_0.loader.checksum.start ;
`else
  (* hierconn *) wire [31:0] \sound.copy.top.body.loader.cut_crc = crc_0;
  (* hierconn *) wire \sound.copy.top.body.loader.checksum.start ;
  wire restart_0 = \sound.copy.top.body.loader.checksum.start ;
`endif
`ifdef CORRECT
  (* hierconn *) wire [31:0] \sound.copy.top.body.channel_2.loader.cut_crc = crc_2;
  (* hierconn *) wire \sound.copy.top.body.channel_1.loader.checksum.start ;
  (* hierconn *) wire \sound.copy.top.body.channel_2.loader.checksum.start ;
  wire restart = restart_0 + \sound.copy.top.body.channel_1.loader.checksum.start
    + \sound.copy.top.body.channel_2.loader.checksum.start >= 2;
  wire passes = right[0] + right[1] + right[2] >= 2;
`elsif DETECT
  wire restart = restart_0, passes = right[0] && right[1];
`else
  wire restart = restart_0, passes = right[0];
`endif

  // In the cycle in which the core takes a write, `bresp` already tells how it went.
  wire wrote = in.awvalid && out.awready && out.bresp == 0;
  wire wrote_a_word = wrote && in.awaddr[11:2] >= `SCALES;
  wire commits = wrote && (in.awaddr[11:2] == `COMMIT || in.awaddr[11:2] == `SELF_TEST);

  localparam COMMITTED = 0, SUMMING = 1, WHOLE = 2, WRITTEN = 3;
  reg [1:0] image = COMMITTED;
  reg written_since_reset = 0;
  always @(posedge clk) begin
    if (!in.aresetn) image <= COMMITTED;
    else if (commits) image <= restart ? SUMMING : COMMITTED;
    else if (wrote_a_word) image <= WRITTEN;
    else if (image == COMMITTED && restart) image <= SUMMING;
    else if (image == SUMMING && passes) image <= WHOLE;
    written_since_reset <= in.aresetn && (written_since_reset || wrote_a_word);
  end

  reg [$clog2(`BEATS)-1:0] beat = 0;
  wire transfer = in.s_tvalid && out.s_tready;
  always @(posedge clk)
    if (!in.aresetn) beat <= 0;
    else if (transfer) beat <= in.s_tlast || beat == `BEATS - 1 ? 0 : beat + 1;

  always @* if (transfer && beat == 0) begin
    no_row_starts_before_a_commit_passes: assert (image == WHOLE && !wrote_a_word);
    witness_a_row_starts_after_a_load: assert (!written_since_reset);
  end
endmodule
