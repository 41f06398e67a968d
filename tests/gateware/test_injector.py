"""The injector against faults worked out by hand."""

import pytest

from rbfhil.hdl.datapath.injector import MASK_CYCLE, Injector
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import Role
from rbfhil.model.numbers.sites import site_layout


def role_mask(*roles):
    return sum(1 << role.value for role in roles)


#: Three units in a geometry with room for more of everything.
GEOMETRY = Geometry(bits=12, lanes=2, inputs_per_cycle=2, slots=3, inputs=5, outputs=3)
SITES = site_layout(units=3, inputs=3, outputs=2)
SOUND = [100 + site for site in range(SITES.total)]
GAMMAS, WEIGHTS = [3, 9, 15], [4, 5, 10, 11, 16, 17]
ANY = role_mask(*Role)


def walk(simulate, aim, fault, sound=SOUND, step_every=1):
    """Each store of one walk, as its cycle, the store, `saturated` and `done`."""
    injector = Injector(GEOMETRY)

    async def scenario(ctx):
        ctx.set(injector.shape, GEOMETRY.shape(SITES)._asdict())
        ctx.set(injector.sound.write, 1)
        for site, word in enumerate(sound):
            ctx.set(injector.sound.site, site)
            ctx.set(injector.sound.new_word, word)
            await ctx.tick()
        ctx.set(injector.sound.write, 0)
        ctx.set(injector.walk.aim, aim)
        ctx.set(injector.walk.fault, fault)
        ctx.set(injector.walk.load.bank, 1)
        ctx.set(injector.walk.load.start, 1)
        await ctx.tick()
        ctx.set(injector.walk.load.start, 0)

        seen, watched = [], (injector.store, injector.saturated, injector.walk.load.done)
        for cycle in range(step_every * SITES.total + 10):
            ctx.set(injector.walk.step, cycle % step_every == 0)
            if ctx.get(injector.store.valid):
                seen.append((cycle, *map(ctx.get, watched)))
            await ctx.tick()
        for site, word in enumerate(sound):
            ctx.set(injector.sound.site, site)
            await ctx.tick()
            assert ctx.get(injector.sound.word) == word % 2**12
        return seen

    return simulate(injector, scenario)


def changes(seen):
    """The word and the stuck code of each site that differs from `SOUND`."""
    stored = [(store.word, store.stuck) for _, store, _, _ in seen]
    assert len(stored) == len(SOUND)
    return {site: each for site, each in enumerate(stored) if each != (SOUND[site], 0)}


@pytest.mark.parametrize("step_every", [1, 3])
def test_a_walk_without_an_aim_puts_each_sound_word_in_its_place(simulate, step_every):
    seen = walk(simulate, {}, {"drift": 999, "flip": 1, "stuck": 1}, step_every=step_every)
    cycles, stores, saturated, done = zip(*seen, strict=True)

    assert changes(seen) == {}
    assert cycles == tuple(step_every * site + MASK_CYCLE + 1 for site in range(SITES.total))
    assert (any(saturated), sum(done), done[-1]) == (False, 1, 1)
    assert {store.bank for store in stores} == {1}
    unit = [(Role.CENTER, 0, 0), (Role.CENTER, 0, 1), (Role.CENTER, 1, 0), (Role.GAMMA, 0, 0)]
    unit += [(Role.WEIGHT, 0, 0), (Role.WEIGHT, 1, 0)]
    biases = [(Role.BIAS, output, copy) for output in range(2) for copy in range(3)]
    places = [store.place for store in stores]
    assert [(Role(at.role), at.index, at.column) for at in places] == 3 * unit + biases
    homes = [(place.lane, place.slot) for place in places[:18]]
    assert homes == [(0, 0)] * 6 + [(1, 0)] * 6 + [(0, 1)] * 6


@pytest.mark.parametrize(
    ("aim", "target", "hit"),
    [
        ({"roles": ANY}, 23, [23]),
        ({"roles": role_mask(Role.WEIGHT)}, 3, [WEIGHTS[3]]),
        ({"roles": role_mask(Role.GAMMA)}, 2, [GAMMAS[2]]),
        ({"roles": role_mask(Role.GAMMA)}, 3, []),
        ({"roles": role_mask(Role.GAMMA), "by_lane": 1}, 0, GAMMAS[::2]),
    ],
)
def test_the_target_counts_only_what_the_aim_exposes(simulate, aim, target, hit):
    seen = walk(simulate, aim, {"target": target, "clear": 0xFFF, "stuck": 2})
    assert changes(seen) == dict.fromkeys(hit, (0, 2))


def test_aimed_everywhere_it_spares_other_words_but_lets_any_unit_stick(simulate):
    aim = {"roles": role_mask(Role.WEIGHT), "everywhere": 1}
    seen = walk(simulate, aim, {"clear": 0xFFF, "stuck": 1})
    assert changes(seen) == {i: (0 if i in WEIGHTS else word, 1) for i, word in enumerate(SOUND)}


def test_only_the_target_is_written_if_so_asked(simulate):
    seen = walk(simulate, {"roles": ANY, "only_target": 1}, {"target": 7, "flip": 0x800})
    assert [store.word for _, store, _, _ in seen] == [0x800 + 107]


@pytest.mark.parametrize(
    ("fault", "before", "after", "saturated"),
    [
        # Half as much again. A tie rounds up.
        ({"drift": 2**13}, [100, 1, -1, -3, 1364], [150, 2, -1, -4, 2046], []),
        ({"drift": 2**13}, [1365, -1365, -1366, 2047], [2047, -2047, -2048, 2047], [0, 2, 3]),
        # A change of -200% negates, which the lowest word cannot bear.
        ({"drift": -(2**15)}, [5, -2047, -2048], [-5, 2047, 2047], [2]),
        # The word doubles, then loses its bits 1 and 2, and then has its bits 0 and 1 flipped.
        ({"drift": 2**14, "clear": 0b110, "flip": 0b011}, [0b0111, 0], [0b1011, 0b11], []),
    ],
)
def test_a_word_drifts_and_is_then_cleared_and_flipped(simulate, fault, before, after, saturated):
    sound = before + [0] * (SITES.total - len(before))
    seen = walk(simulate, {"roles": ANY, "everywhere": 1}, fault, sound)[: len(before)]
    assert [store.word for _, store, _, _ in seen] == [word % 2**12 for word in after]
    assert [site for site, (_, _, flag, _) in enumerate(seen) if flag] == saturated
