// Written by rbfhil export 0.1.0. A self-checking testbench. In this folder:
//
//   iverilog -o old_correct_tb.vvp old_correct_tb.v old_correct.v && vvp old_correct_tb.vvp
//
// It prints PASS, or ends with $fatal. Add +seed=N to the second command for other stalls.

module old_correct_tb;
  parameter STIMULUS_FILE = "old_correct_stimulus.hex";
  parameter EXPECTED_FILE = "old_correct_expected.hex";

  localparam STEPS = 17, WORDS = 17;
  // Both files begin with this many well-formed rows without faults.
  localparam SOUND_ROWS = 10;
  localparam BEATS = 1, OUTPUTS = 1, ROWS_IN_FLIGHT = 17;
  // The data sheet's figures.
  localparam LATENCY = 24, ROW_CYCLES = 2;
  // Long enough for the core to fill up, or to drain.
  localparam SETTLE = LATENCY + (ROWS_IN_FLIGHT + 2) * ROW_CYCLES;
  localparam PATIENCE = 4 * SETTLE + 8032;
  localparam PAYLOAD = 16, USER = 8;
  localparam [3:0] LAST_TRANSFER = 1, FAULT = 2, END = 15;

  reg [PAYLOAD+3:0] stimulus [0:STEPS];
  reg [USER+35:0] expected [0:WORDS-1];

  reg aclk = 0, aresetn = 0;
  always #5 aclk = !aclk;

  wire s_axis_tvalid;
  wire s_axis_tready;
  wire [15:0] s_axis_tdata;
  wire s_axis_tlast;
  wire m_axis_tvalid;
  wire m_axis_tready;
  wire [31:0] m_axis_tdata;
  wire m_axis_tlast;
  wire [5:0] m_axis_tuser;
  wire s_axil_awvalid;
  wire s_axil_awready;
  wire [11:0] s_axil_awaddr;
  wire s_axil_wvalid;
  wire s_axil_wready;
  wire [31:0] s_axil_wdata;
  wire [3:0] s_axil_wstrb;
  wire s_axil_bvalid;
  wire s_axil_bready;
  wire [1:0] s_axil_bresp;
  wire s_axil_arvalid;
  wire s_axil_arready;
  wire [11:0] s_axil_araddr;
  wire s_axil_rvalid;
  wire s_axil_rready;
  wire [31:0] s_axil_rdata;
  wire [1:0] s_axil_rresp;
  wire alarm;
  wire [2:0] failed;
  wire [15:0] corrections;

  old_correct core (
    .aclk(aclk),
    .aresetn(aresetn),
    .s_axis_tvalid(s_axis_tvalid),
    .s_axis_tready(s_axis_tready),
    .s_axis_tdata(s_axis_tdata),
    .s_axis_tlast(s_axis_tlast),
    .m_axis_tvalid(m_axis_tvalid),
    .m_axis_tready(m_axis_tready),
    .m_axis_tdata(m_axis_tdata),
    .m_axis_tlast(m_axis_tlast),
    .m_axis_tuser(m_axis_tuser),
    .s_axil_awvalid(s_axil_awvalid),
    .s_axil_awready(s_axil_awready),
    .s_axil_awaddr(s_axil_awaddr),
    .s_axil_wvalid(s_axil_wvalid),
    .s_axil_wready(s_axil_wready),
    .s_axil_wdata(s_axil_wdata),
    .s_axil_wstrb(s_axil_wstrb),
    .s_axil_bvalid(s_axil_bvalid),
    .s_axil_bready(s_axil_bready),
    .s_axil_bresp(s_axil_bresp),
    .s_axil_arvalid(s_axil_arvalid),
    .s_axil_arready(s_axil_arready),
    .s_axil_araddr(s_axil_araddr),
    .s_axil_rvalid(s_axil_rvalid),
    .s_axil_rready(s_axil_rready),
    .s_axil_rdata(s_axil_rdata),
    .s_axil_rresp(s_axil_rresp),
    .alarm(alarm),
    .failed(failed),
    .corrections(corrections)
  );

  // The scenario at the end of this file sets these between clock edges.
  integer seed = 1, send_until = 0;
  reg stalls = 0, sink_closed = 0, answered = 0;

  // While `faulty` is high, a bit of channel 0's first bias is stuck. A netlist has no such memory
  // to reach into, so define NETLIST to test one.
  reg faulty = 0, struck = 0;
  localparam FAULTY_ROWS = 10;
  reg [2:0] blamed = 0;
  always @(posedge aclk) blamed <= blamed | failed;
`ifndef NETLIST
  always @(negedge aclk) if (faulty) begin
    core.body.channel_0.datapath.biases.words[0][0] <= 1;
  end
`endif

  integer cycle = 0;
  reg [31:0] dice = 0;
  always @(posedge aclk) begin
    cycle <= cycle + 1;
    dice <= $random(seed);
  end

  // The source offers one step after another, and noise between them.
  integer sent = 0, last_input_cycle = 0;
  reg offering = 0;
  reg [3:0] kind = 0;
  reg [PAYLOAD-1:0] payload = 0;
  assign s_axis_tvalid = offering && kind != FAULT;
  assign s_axis_tlast = kind == LAST_TRANSFER;
  assign s_axis_tdata = payload[15:0];
  wire taken = s_axis_tvalid && s_axis_tready;

  always @(posedge aclk) begin
    if (taken) last_input_cycle <= cycle;
    if (!aresetn) begin
      offering <= 0;
      sent <= 0;
    end else if (!offering || taken) begin
      if (sent < send_until && !(stalls && dice[1:0] == 0)) begin
        offering <= 1;
        {kind, payload} <= stimulus[sent];
        sent <= sent + 1;
      end else begin
        offering <= 0;
        kind <= {3'b0, dice[2]};
        payload <= {(PAYLOAD / 4){dice[7:4]}};
      end
    end
  end

  // The sink stalls at random, and now and then for long enough to fill the core.
  integer received = 0, pause = 0, quiet = 0, first_row_cycle = 0, last_row_cycle = 0;
  reg waiting = 0;
  wire [USER+35:0] wanted = expected[received];
  wire wanted_tlast = wanted[USER+32];
  wire [5:0] wanted_tuser = wanted[37:32];
  assign m_axis_tready = !sink_closed && !(stalls && (dice[8] || pause != 0));

  always @(posedge aclk) begin
    waiting <= aresetn && m_axis_tvalid && !m_axis_tready;
    quiet <= !aresetn || taken || answered || m_axis_tvalid && m_axis_tready ? 0 : quiet + 1;
    if (pause != 0) pause <= pause - 1;
    if (!aresetn) begin
      received <= 0;
      if (m_axis_tvalid !== 0 || s_axis_tready !== 0) $fatal(1, "FAIL: a handshake in reset");
    end else if (^{m_axis_tvalid, s_axis_tready} === 1'bx) begin
      $fatal(1, "FAIL: an unknown handshake");
    end else if (alarm !== 0 || !struck && {failed, corrections} !== 0) begin
      $fatal(1, "FAIL: a false alarm");
    end else if (quiet > PATIENCE) begin
      $fatal(1, "FAIL: stuck after step %0d and output %0d", sent, received);
    end else if (m_axis_tvalid) begin
      if (received == WORDS) $fatal(1, "FAIL: an output too many");
      if (^wanted === 1'bx) $fatal(1, "FAIL: %0s lacks output %0d", EXPECTED_FILE, received);
      if ({m_axis_tlast, m_axis_tuser, m_axis_tdata} !== {wanted_tlast, wanted_tuser, wanted[31:0]})
        $fatal(1, "FAIL: output %0d is %h_%h_%h, and the model gives %h_%h_%h", received,
               m_axis_tlast, m_axis_tuser, m_axis_tdata, wanted_tlast, wanted_tuser, wanted[31:0]);
      if (m_axis_tready) begin
        received <= received + 1;
        if (received == 0) first_row_cycle <= cycle;
        if (received % OUTPUTS == 0) last_row_cycle <= cycle;
        if (stalls && dice[31:9] % (32 * OUTPUTS) == 0) pause <= SETTLE;
      end
    end else if (waiting) begin
      $fatal(1, "FAIL: output %0d was withdrawn", received);
    end
  end

  task reset;  // for a single cycle
    begin
      aresetn = 0;
      send_until = 0;
      @(negedge aclk) aresetn = 1;
    end
  endtask

  task run(input integer steps, input integer words);
    begin
      send_until = steps;
      while (received < words) @(negedge aclk);
      repeat (SETTLE) @(negedge aclk);
      if (received != words) $fatal(1, "FAIL: %0d outputs, not %0d", received, words);
    end
  endtask

  // The host makes one transaction at a time, and changes its signals between clock edges.
  localparam WORD_COUNT = 18, COMMIT_CYCLES = 1998;
  localparam [31:0] CHECKSUM = 32'ha9446c67;
  localparam STATUS = 36, COMMIT = 44, FIRST_WORD = 64;
  localparam WHOLE = 0, BUSY = 1;
  reg writing = 0, reading = 0;
  reg [31:0] address = 0, value = 0, kept [0:WORD_COUNT-1];
  assign {s_axil_awvalid, s_axil_wvalid, s_axil_arvalid} = {writing, writing, reading};
  assign {s_axil_bready, s_axil_rready, s_axil_wstrb} = 6'b111111;
  assign s_axil_awaddr = address[11:0], s_axil_araddr = s_axil_awaddr, s_axil_wdata = value;

  task transact(input is_write, input [31:0] offset, input [31:0] word);
    begin
      {writing, reading, address, value} = {is_write, !is_write, offset, word};
      while ((is_write ? s_axil_awready && s_axil_wready : s_axil_arready) !== 1) @(negedge aclk);
      @(negedge aclk) {writing, reading} = 2'b00;
      while ((is_write ? s_axil_bvalid : s_axil_rvalid) !== 1) @(negedge aclk);
      if ((is_write ? s_axil_bresp : s_axil_rresp) !== 0) $fatal(1, "FAIL: an error at %0d", offset);
      if (!is_write) value = s_axil_rdata;
      answered = 1;
      @(negedge aclk) answered = 0;
    end
  endtask

  // Write the words that were read back, with the bits of `spoilt` inverted, and commit them.
  integer n, committed;
  task load(input [31:0] spoilt);
    begin
      for (n = 0; n < WORD_COUNT; n = n + 1) transact(1, FIRST_WORD + 4 * n, kept[n] ^ spoilt);
      transact(1, COMMIT, CHECKSUM);
      committed = cycle;
      value[BUSY] = 1;
      while (value[BUSY]) begin
        if (cycle - committed > COMMIT_CYCLES) $fatal(1, "FAIL: a commit that does not end");
        transact(0, STATUS, 0);
      end
      if (value[WHOLE] !== (spoilt == 0)) $fatal(1, "FAIL: status %h after a load", value);
    end
  endtask

  task reload;
    begin
      for (n = 0; n < WORD_COUNT; n = n + 1) begin
        transact(0, FIRST_WORD + 4 * n, 0);
        kept[n] = value;
      end
      load(~0);
      reset;
      send_until = BEATS;
      repeat (SETTLE) @(negedge aclk);
      if (!offering || received != 0) $fatal(1, "FAIL: a row was taken without a whole network");
      load(0);
      run(SOUND_ROWS * BEATS, SOUND_ROWS * OUTPUTS);
      $display("loaded: %0d words", WORD_COUNT);
    end
  endtask

  integer measured;
  initial begin
    if ($value$plusargs("seed=%d", seed)) $display("seed %0d", seed);
    $readmemh(STIMULUS_FILE, stimulus);
    $readmemh(EXPECTED_FILE, expected);
    if (stimulus[STEPS][PAYLOAD+:4] !== END)
      $fatal(1, "FAIL: %0s is missing or cut short; run in its folder", STIMULUS_FILE);
    @(negedge aclk) reset;

    run(BEATS, OUTPUTS);
    measured = first_row_cycle - last_input_cycle;
    $display("latency: %0d cycles", measured);
    if (measured != LATENCY) $fatal(1, "FAIL: the data sheet gives %0d", LATENCY);

    // Every vector, under random gaps and back-pressure.
    reset;
    stalls = 1;
    run(STEPS, WORDS);

    // A reset with the core full, and one with rows half way through it, must leave no trace.
    reset;
    {stalls, sink_closed} = 2'b01;
    send_until = SOUND_ROWS * BEATS;
    while (!m_axis_tvalid) @(negedge aclk);
    repeat (SETTLE) @(negedge aclk);
    reset;
    sink_closed = 0;
    send_until = SOUND_ROWS * BEATS - 1;
    while (!m_axis_tvalid) @(negedge aclk);
    reset;

    run(SOUND_ROWS * BEATS, SOUND_ROWS * OUTPUTS);
    measured = last_row_cycle - first_row_cycle;
    $display("throughput: a row every %0d cycles", measured / (SOUND_ROWS - 1));
    if (measured != (SOUND_ROWS - 1) * ROW_CYCLES)
      $fatal(1, "FAIL: the data sheet gives %0d", ROW_CYCLES);

    reload;

`ifndef NETLIST
    reset;
    {faulty, struck} = 2'b11;
    run(BEATS, OUTPUTS);
    measured = first_row_cycle - last_input_cycle;
    $display("latency with a fault: %0d cycles", measured);
    // The first word is the one in dispute here, and the data sheet allows for the last.
    if (measured + OUTPUTS - 1 != 48) $fatal(1, "FAIL: the data sheet gives 48");
    stalls = 1;
    run(FAULTY_ROWS * BEATS, FAULTY_ROWS * OUTPUTS);
    if (corrections !== FAULTY_ROWS || blamed !== 3'b001)
      $fatal(1, "FAIL: %0d corrections for %0d rows, and failed was %b", corrections, FAULTY_ROWS, blamed);
    $display("fault: %0d rows corrected", corrections);

    // Once the bit is free again, the core must mend it, and need no more corrections.
    {faulty, stalls} = 2'b00;
    repeat (3260) @(negedge aclk);
    if (failed !== 0) $fatal(1, "FAIL: failed is still %b", failed);
    reset;
    struck = 0;
    run(FAULTY_ROWS * BEATS, FAULTY_ROWS * OUTPUTS);
    $display("healed within 3260 cycles");
`endif

    $display("PASS: %0d output words equal the model's, with 0 fault trials", WORDS);
    $finish;
  end
endmodule
