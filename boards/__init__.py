"""Boards, bitstream builds, flashing and the serial port."""
