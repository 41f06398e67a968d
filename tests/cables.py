"""What lies between a host and a simulated board."""

import random

from rbfhil.hdl.link.uart import BITS_PER_BYTE


class Cable:
    """Between the terminal and the board. Tests replace its two directions."""

    def __init__(self, board):
        self.board = board
        self.to_board = self.to_host = lambda data: data

    @property
    def activity(self):
        return self.board.activity

    def run(self, sent, byte_times):
        return self.to_host(self.board.run(self.to_board(sent), byte_times))


def noise(direction, damage):
    """Damages one byte in a thousand, and counts each sort of `damage`."""
    chance = random.Random(direction)

    def damaged(byte):
        if chance.random() >= 1e-3:
            return [byte]
        ways = {"flip": [byte ^ chance.randrange(1, 256)], "drop": [], "double": [byte, byte]}
        way = chance.choice(list(ways))
        damage[direction, way] += 1
        return ways[way]

    return lambda data: bytes(each for byte in data for each in damaged(byte))


class SimulatedLine:
    """Time is the board's clock, so the host's own speed plays no part."""

    def __init__(self, board, baud):
        self._board, self._baud, self._heard = board, baud, b""
        self.requests = 0

    def send(self, data):
        self.requests += 1
        self._heard += self._board.run(data, len(data))

    def receive(self, seconds):
        for _ in range(int(seconds * self._baud / BITS_PER_BYTE)):
            heard, self._heard = self._heard + self._board.run(b"", 1), b""
            if heard:
                yield heard
