// Whatever one full channel does, `correct` sends each row's own answer, in order.
// The test sets that channel's outputs free, and unplugs the other two datapaths' answers. Here
// they answer with one bit of the row that they have read, which marks every fourth row.
`include "ports.svh"

module order (input clk);
  inputs_t in;
  outputs_t out;
  core sound (.*);

  (* anyseq *) wire sends, takes;
  reg [$clog2(`BEATS)-1:0] beat = 0;
  reg [1:0] rows_in = 0, rows_out = 0;
  wire last_beat = beat == `BEATS - 1;
  always @* begin
    in = 0;
    in.aresetn = 1;
    in.s_tvalid = sends;
    in.s_tdata = last_beat && rows_in == `MARKED;
    in.m_tready = takes;
  end
  always @(posedge clk) begin
    if (sends && out.s_tready) begin
      beat <= last_beat ? 0 : beat + 1;
      rows_in <= rows_in + last_beat;
    end
    rows_out <= rows_out + (out.m_tvalid && takes);
  end

  // The test calls the full channel that is sound `full`. Its answer is due a cycle early.
  (* hierconn *) wire \sound.copy.top.body.full.datapath.taking_inputs ;
  (* hierconn *) wire [7:0] \sound.copy.top.body.full.datapath.feed__z ;
  (* hierconn *) wire \sound.copy.top.body.channel_2.datapath.taking_inputs ;
  (* hierconn *) wire [7:0] \sound.copy.top.body.channel_2.datapath.feed__z ;
  wire of_full, of_referee;
  stand_in #(`LATENCY - 1) full (
    clk, \sound.copy.top.body.full.datapath.taking_inputs ,
    \sound.copy.top.body.full.datapath.feed__z [0], of_full
  );
  stand_in #(`LATENCY) referee (
    clk, \sound.copy.top.body.channel_2.datapath.taking_inputs ,
    \sound.copy.top.body.channel_2.datapath.feed__z [0], of_referee
  );
  (* hierconn *) wire [16:0] \sound.copy.top.body.full.cut_upcoming = of_full;
  (* hierconn *) wire [`OUTPUT_BITS-1:0] \sound.copy.top.body.channel_2.cut__output =
    of_referee << `WORD_OFFSET;

  always @* if (out.m_tvalid) begin
    each_row_has_its_own_answer: assert (out.m_tdata[1:0] == (rows_out == `MARKED));
    witness_a_marked_row_comes_out: assert (rows_out != `MARKED);
  end
endmodule

// The `bit_read` comes a cycle after a datapath is `reading`, and the answer `CYCLES` after.
module stand_in #(parameter CYCLES = 2) (input clk, reading, bit_read, output answer);
  reg has_read = 0;
  reg [CYCLES:2] line = 0;
  always @(posedge clk) {line, has_read} <= {line, has_read && bit_read, reading};
  assign answer = line[CYCLES];
endmodule
