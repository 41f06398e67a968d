// Streams rows through a core, loads it now and then, and inverts its stored bits one by one.
// bombardment.py writes the files that this reads.
module bench;
  `include "settings.vh"

  reg clock = 0, running = 0;
  always #1 clock = !clock;
  reg [79:0] strikes [0:UPSETS];
  reg [WIDTH-1:0] transfers [0:ROWS*BEATS-1];
  reg [31:0] expected [0:2*ROWS*OUTPUTS-1], loads [0:2*WORDS+1];
  initial begin
    $readmemh("strikes.hex", strikes);
    $readmemb("transfers.bin", transfers);
    $readmemh("expected.hex", expected);
    $readmemh("loads.hex", loads);
  end

  integer seed = 1;
  reg [31:0] dice = 0;
  always @(posedge clock) dice <= $random(seed);

  // Each side hesitates, and for about a third of the time it rests for up to LONGEST_REST cycles.
  integer source_rest = 0, sink_rest = 0;
  always @(posedge clock) if (LONGEST_REST != 0) begin
    if (source_rest != 0) source_rest <= source_rest - 1;
    else if ($urandom % LONGEST_REST == 0) source_rest <= $urandom % LONGEST_REST;
    if (sink_rest != 0) sink_rest <= sink_rest - 1;
    else if ($urandom % LONGEST_REST == 0) sink_rest <= $urandom % LONGEST_REST;
  end
  wire sink_ready = LONGEST_REST == 0 || sink_rest == 0 && dice[1:0] != 0;
  wire may_offer = LONGEST_REST == 0 || source_rest == 0 && dice[3:2] != 0;

  integer sent = 0, received = 0;
  reg offering = 0, writing = 0, reading = 0;
  reg [31:0] address = 0, value = 0;
  wire ready, valid, last, alarm, write_taken, read_taken, has_read;
  wire [2:0] failed;
  wire [31:0] answer, status;
  wire [USER-1:0] user;
  wire [WIDTH-1:0] transfer = transfers[sent % (ROWS * BEATS)];
  `include "core.vh"

  // The host loads the two networks in turn. A row that meets a commit may get either.
  localparam EITHER = 2;
  integer network = 0, written = 0, load_count = 0, answering [0:63];
  reg loading = 0, committing = 0, is_torn = 0, awaiting = 0, refused = 0;
  always @(posedge clock) begin
    if (!running) begin
      {writing, reading, awaiting, refused} <= 0;
      written <= 0;
    end else if (!loading) begin
      loading <= WORDS != 0 && $urandom % (4 * HEALING) == 0;
    end else if (writing) begin
      if (write_taken) {writing, written} <= {1'b0, written + 32'd1};
    end else if (written <= WORDS) begin
      address <= written == WORDS ? COMMIT : FIRST_WORD + 4 * written;
      value <= loads[(1 - network) * (WORDS + 1) + written];
      writing <= dice[5:4] == 0;
      if (written == WORDS) committing <= 1;
    end else if (reading) begin
      if (read_taken) {reading, awaiting} <= 2'b01;
    end else if (!awaiting) begin
      {reading, address} <= {1'b1, STATUS};
    end else if (has_read) begin
      awaiting <= 0;
      if (!status[BUSY]) begin
        {loading, committing, refused} <= {2'b00, !status[WHOLE]};
        {network, written, load_count} <= {32'd1 - network, 32'd0, load_count + 32'd1};
      end
    end
  end

  // A row that ends when a load has kept the lanes from healing for a sweep may be marked.
  integer load_age = 0;
  reg [63:0] is_late = 0;
  always @(posedge clock) load_age <= loading ? load_age + 1 : 0;

  integer upsets = 0, exact = 0, announced = 0, quiet = 0, since_upset = 0;
  task stop(input [159:0] reason);
    begin
      $display("%0d %0d %0d %0d %0s", upsets, exact, load_count, announced, reason);
      $finish;
    end
  endtask

  wire [31:0] place = received % (ROWS * OUTPUTS), its_network = answering[received / OUTPUTS % 64];
  wire is_exact = answer == expected[its_network % EITHER * ROWS * OUTPUTS + place];
  wire is_right = its_network == EITHER
    ? answer == expected[place] || answer == expected[ROWS * OUTPUTS + place] || user[BAD_ROW]
    : user[BAD_ROW] ? is_late[received / OUTPUTS % 64] && (is_exact || MAY_ANNOUNCE) : is_exact;
  wire is_framed = user[ROW_END] == (place % OUTPUTS == OUTPUTS - 1) && last == user[ROW_END];
  wire given = valid && sink_ready;
  wire warned = alarm || PROTECTED && given && (^{answer, last, user} || user[UNTRUSTED]);

  always @(posedge clock) begin
    running <= 1;
    quiet <= given || loading || source_rest != 0 || sink_rest != 0 ? 0 : quiet + 1;
    if (!running) begin
      {offering, sent, received, quiet} <= 0;
    end else if (warned) begin
      if (!MAY_ANNOUNCE) stop("alarm");
      {running, announced} <= {1'b0, announced + 32'd1};
    end else begin
      if (!offering || ready) offering <= may_offer;
      if (offering && ready) begin
        sent <= sent + 1;
        answering[sent / BEATS % 64] <= committing || is_torn ? EITHER : network;
        is_late[sent / BEATS % 64] <= SWEEP != 0 && load_age > SWEEP;
      end
      is_torn <= sent % BEATS != 0 && (is_torn || committing);
      if (given) {received, exact} <= {received + 32'd1, exact + 32'd1};
      if (given && !(is_right && is_framed)) stop("wrong word");
      else if (refused) stop("load refused");
      else if (quiet > PATIENCE) stop("hung");
      else if (TIMES_HEALING && since_upset >= HEALING && failed != 0) stop("slow to heal");
    end
  end

  wire [31:0] delay;
  wire [15:0] store, word, bit_number;
  assign {delay, store, word, bit_number} = strikes[upsets];
  reg has_struck = 0;
  always @(posedge clock) since_upset <= has_struck ? 1 : since_upset + 1;
  always @(negedge clock) has_struck <= since_upset == delay;
  // An edge of its own, or Verilator would work out the whole core twice in every cycle.
  wire strike = !clock && since_upset == delay;
  always @(posedge strike) begin
    if (upsets == UPSETS) stop("survived");
    else upsets <= upsets + 1;
    case (store)
      `include "inversions.vh"
    endcase
  end
endmodule
