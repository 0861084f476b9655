"""Writes a random kernel that is free of races, from a seed.

A work-item writes only cells whose index holds all its ids, so there is no race whatever else the kernel does. Some
kernels are tidy, and open to every transform. Others have `mischief`: a chance at each step of something that makes a
transform wrong unless it is noticed.

Indexes, bounds and guards are written so that Python can evaluate them too. Each access is noted with the loops and
guards around it, from which random_launch.py works out exactly how large its buffer must be."""

import random
import re
from contextlib import contextmanager
from dataclasses import dataclass, field

EXTENTS = ["nx", "ny", "nz"]
PICKS = 5  # the numbers in the buffer `picks` are below this
MOST_GROUP = 16
MEMBERS = ["mass", "charge", "spin"]


@dataclass
class Index:
    name: str
    extent: str  # which it is below


@dataclass
class Parameter:
    name: str
    text: str
    kind: str  # scalar, buffer, local or image
    type: str = ""
    lanes: int = 1  # the numbers in an element
    alias: str = ""  # the parameter whose buffer it is given
    accesses: list = field(default_factory=list)  # each an index, and the clauses of a comprehension


@dataclass
class Scope:
    clauses: tuple = ()
    ids: tuple = ()
    counters: tuple = ()
    values: tuple = ()
    updates: tuple = ()  # functions, each of which writes a statement that adds to a running result
    may_jump: bool = False


class RandomKernel:
    """`lines` is the body, and `units` the ranges of it that can be left out without making it endless."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.dims = rng.choice([1, 1, 1, 2, 2, 2, 3])
        self.mischief = rng.choice([0, 0, 0.1, 0.3])
        self.sees_group, self.skips_barriers = self.chance(0.2), False
        self.reorder = self.chance(0.25)
        self.type = rng.choice(["float"] * 6 + ["double", "int", "int", "uint", "uint", "float4", "float2", "uint4"])
        self.scalar = self.type.rstrip("24")
        self.lanes = int(self.type.removeprefix(self.scalar) or 1)
        self.is_float = self.scalar in ("float", "double")
        self.integer = rng.choice(["int"] * 5 + ["uint", "uint", "long"])
        self.id_type = rng.choice([self.integer] * 3 + ["size_t"])
        self.is_c89 = self.chance(0.25)
        self.uses_mad24 = seed % 6 == 5
        self.joins_ids = seed % 5 == 3  # it works out its global ids from its group's
        self.walk = "plain"  # or "flat" or "strided": how the ids come from the launch
        self.guarded = [self.chance(0.85) for _ in range(self.dims)]
        self.preamble, self.parameters, self.declared, self.lines, self.units = {}, {}, {}, [], []
        self.scope, self.depth, self.names, self.loops_left = Scope(), 1, 0, rng.choice([1, 2, 2, 3, 4])
        self.real = self.type
        if self.chance(0.4):
            self.real = self.define("real", f"typedef {self.type} real;")
        if self.sees_group:
            self.group_kernel()
        else:
            self.item_kernel()

    def source(self, without=()):
        body = [line for number, line in enumerate(self.lines) if not any(number in unit for unit in without)]
        declarations = [f"    {text}" for text in self.declared.values()]
        head = f"kernel void k({', '.join(each.text for each in self.parameters.values())})"
        return "\n".join([*self.preamble.values(), head, "{", *declarations, *body, "}", ""])

    # Text

    def chance(self, odds):
        return self.rng.random() < odds

    def is_naughty(self):
        return self.chance(self.mischief)

    def one_of(self, *choices):
        return self.rng.choice(choices)

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def line(self, text):
        self.lines.append("    " * self.depth + text)

    def define(self, name, text):
        self.preamble[name] = text
        return name

    def declare(self, kind, name, value):
        """The text of the statement."""
        if not self.is_c89:
            return f"{kind} {name} = {value}"
        self.declared[name] = f"{kind} {name};"
        return f"{name} = {value}"

    def variable(self, kind, stem, value):
        name = self.fresh(stem)
        self.line(f"{self.declare(kind, name, value)};")
        return name

    @contextmanager
    def within(self, *clauses):
        outer = self.scope
        self.scope = Scope(**vars(outer) | {"clauses": outer.clauses + clauses})
        yield
        self.scope = outer

    @contextmanager
    def block(self, head, *clauses, end="}"):
        self.line(f"{head} {{")
        self.depth += 1
        with self.within(*clauses):
            yield
        self.depth -= 1
        self.line(end)

    def unit(self, write):
        first = len(self.lines)
        write()
        self.units.append(range(first, len(self.lines)))

    # Parameters

    def number(self, name, kind=None):
        kind = kind or self.integer
        self.parameters.setdefault(
            name, Parameter(name, f"{self.one_of('', '', 'const ')}{kind} {name}", "scalar", kind)
        )
        return name

    def buffer(self, stem, space="global", element=None, kind=None, lanes=None):
        name = self.fresh(stem)
        text = f"{space} {element or kind or self.real} *{name}"
        lanes = lanes or (1 if kind else self.lanes)
        self.parameters[name] = Parameter(name, text, "buffer", kind or self.scalar, lanes)
        return name

    def at(self, buffer, index):
        self.parameters[buffer].accesses.append((index, self.scope.clauses))
        return f"{buffer}[{index}]"

    def table(self, name, index):
        """`picks` has small numbers, and `starts` rising ones."""
        self.parameters.setdefault(name, Parameter(name, f"global const int *{name}", "buffer", "int"))
        return self.at(name, index)

    # Indexes

    def layout(self, indexes):
        """A function from a text for each index to a place, which is another for each set of their values."""
        order = self.rng.sample(range(len(indexes)), len(indexes))
        gap = f" + {self.number('gap')}" if self.chance(0.15) else ""
        form = self.one_of("{}", "{}", "{}", "{}", "{} + 1", "2 * ({})", "{} + base")
        if "base" in form:
            self.number("base")

        def place(texts=None):
            texts = texts or [index.name for index in indexes]
            text = texts[order[0]] if order else "0"
            for each in order[1:]:
                row, width, column = wrap(text), wrap(indexes[each].extent + gap), texts[each]
                text = f"{row} * {width} + {column}"
                if self.uses_mad24:
                    text = f"mad24((int)({row}), (int)({width}), (int)({column}))"
            return form.format(text)

        return place

    def twisted(self, index):
        """An index that does not simply go up with the given one, though it may look so."""
        name = index.name
        match self.rng.randrange(8):
            case 0 | 1:
                return Index(self.table("picks", name), str(PICKS))
            case 2:
                return Index(f"{name} / 2", index.extent)
            case 3:
                return Index(f"{name} * {name} % 3", "3")
            case 4:
                return Index(f"(uchar)({name} + 254)", "256")
            case 5:
                return Index(f"(uint)({name} + {self.number('huge', 'uint')} + 1)", index.extent)
            case 6:
                return Index(f"(uchar)({name} * 128) / 64", "3")
        return Index(f"({index.extent} - 1 - {name})", index.extent)

    def read_index(self):
        scope = self.scope
        indexes = [each for each in scope.ids + scope.counters[:-1] if self.chance(0.55)]
        indexes += [each for each in scope.counters[-1:] if self.chance(0.9)]
        indexes = [self.twisted(each) if self.is_naughty() else each for each in indexes]
        if len(indexes) > 1 and self.chance(0.15):
            return " + ".join(each.name for each in indexes)
        return self.layout(indexes)()

    # Values

    def constant(self):
        if self.is_float and not self.reorder:
            return self.one_of("1.5f", "0.3f", "-0.7f", self.number("alpha", "float"))
        return self.one_of("2", "3", "1")

    def cast(self, text):
        return f"({self.real})(({self.scalar})({text}))" if self.lanes > 1 else f"({self.real})({text})"

    def lane(self, text):
        return f"{wrap(text)}.{self.one_of('x', 'y')}" if self.lanes > 1 else wrap(text)

    def load(self):
        if self.scope.counters and self.is_naughty() and self.chance(0.5):
            last = self.scope.counters[-1]
            condition = f"{last.name} + 2 < {last.extent}"
            with self.within(f"if {condition}"):
                return f"({condition} ? {self.load()} : {self.cast(1)})"
        index, form = self.read_index(), self.rng.randrange(20)
        inputs = [name for name in self.parameters if re.fullmatch(r"a\d+", name)]
        if form == 0:
            self.define("particle", f"typedef struct {{ {self.real} {', '.join(MEMBERS)}; }} particle;")
            buffer = self.buffer("particles", element="particle", lanes=self.lanes * len(MEMBERS))
            return f"{self.at(buffer, index)}.{self.rng.choice(MEMBERS)}"
        if form == 1:
            return self.cast(self.at(self.buffer("bytes", "global const", kind="uchar"), index))
        if form == 2 and len(self.parameters) < 8 and "256" not in index:  # __constant memory is small
            return self.at(self.buffer("weights", "constant"), index)
        if form == 3 and self.scalar == "float" and not self.sees_group:
            return self.read_image()
        if form == 4 and self.lanes > 1:
            buffer = self.buffer("packed", element=self.scalar)
            self.at(buffer, index)
            return f"vload{self.lanes}({index}, {buffer})"
        is_new = not inputs or (len(inputs) < 4 and self.chance(0.7))
        buffer = self.buffer("a", self.one_of("global", "global const")) if is_new else self.rng.choice(inputs)
        text = self.at(buffer, index)
        if form == 5:
            return f"(*({buffer} + ({index})))"
        if form == 6:
            return f"{self.define('AT', '#define AT(p, i) (p)[i]')}({buffer}, {index})"
        if form == 7:
            self.define("fetch", f"{self.real} fetch(global const {self.real} *p, int i) {{ return p[i]; }}")
            return f"fetch({buffer}, {index})"
        return text

    def read_image(self):
        self.parameters.setdefault("picture", Parameter("picture", "read_only image2d_t picture", "image"))
        self.define("edge", "constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;")
        x, y = (self.rng.choice(self.scope.ids + self.scope.counters).name for _ in range(2))
        return f"read_imagef(picture, edge, (int2)((int){x} - 1, (int){y})).{'xyzw'[: self.lanes]}"

    def operand(self):
        if self.scope.values and self.chance(0.3):
            return self.rng.choice(self.scope.values)
        if self.chance(0.08):
            return self.cast(self.rng.choice(self.scope.ids + self.scope.counters).name)
        if self.chance(0.03):
            asked = self.one_of("get_global_size", "get_global_offset", "get_global_id")
            return self.cast(f"{asked}({self.rng.randrange(3)}) + get_work_dim()")
        return self.load()

    def value(self):
        match self.rng.randrange(12):
            case 0 | 1 | 2 | 3:
                return f"{self.operand()} * {self.operand()}"
            case 4:
                return f"{self.constant()} * {self.operand()} * {self.operand()}"
            case 5:
                return f"{self.operand()} * {self.constant()} {self.one_of('+', '-')} {self.operand()}"
            case 6:
                return f"{self.mix_helper()}({self.operand()}, {self.operand()})"
            case 7 if self.is_float and not self.reorder:
                return f"{self.operand()} / sqrt(fabs({self.operand()}) + 1)"
            case 8:
                return f"({self.lane(self.operand())} > 1 ? {self.operand()} : {self.operand()})"
        return self.operand()

    def mix_helper(self):
        real, test = self.real, "a.x > b.x" if self.lanes > 1 else "a > b"
        name, body = self.one_of(
            ("gap2", "a -= b; return a * a;"),
            ("pick", f"if ({test}) return a * b; {real} sum = a + b; return sum;"),
            ("twice", f"{real} s = b; for (int k = 0; k < 3; k++) {{ if (k && {test}) return s; s += a; }} return b;"),
        )
        return self.define(name, f"{real} {name}({real} a, {real} b) {{ {body} }}")

    def condition(self):
        """Its text, and the clauses that it adds."""
        if self.chance(0.4):
            return f"{self.lane(self.operand())} > {self.one_of(0, 1, 2)}", ()
        name, other = (self.rng.choice(self.scope.ids + self.scope.counters).name for _ in range(2))
        text = self.one_of(
            f"{name} % 3 != 1", f"{name} > 1", f"{name} <= {other}", f"{name} == 2", f"{self.number('m')} > 4"
        )
        return text, (f"if {text}",)

    # Loops

    def bounds(self):
        """The first value, the limit, and a number that the counter stays below."""
        length = self.number(self.one_of("m", "m", "p"))
        outer = self.rng.choice(self.scope.ids + self.scope.counters)
        if self.scope.counters and self.chance(0.2):
            count = self.one_of("1", "2", "3", "4")
            return self.one_of("0", "0", "1"), count, count
        match self.rng.randrange(16):
            case 0:
                return outer.name, outer.extent, outer.extent
            case 1:
                return "0", f"{outer.name} + 1", outer.extent
            case 2:
                return f"{outer.name} + 1", length, length
            case 3:
                return "0", self.table("picks", outer.name), str(PICKS)
            case 4:
                first, limit = self.table("starts", outer.name), self.table("starts", f"{outer.name} + 1")
                return first, limit, f"{PICKS} * {wrap(outer.extent)}"
            case 5:
                count = self.one_of("1", "3", "4", "8")
                return "0", count, count
            case 6:
                return self.one_of("1", "2", self.number("base")), length, length
        return "0", length, length

    @contextmanager
    def loop(self):
        self.loops_left -= 1
        first, limit, extent = self.bounds()
        name, step = f"k{len(self.scope.counters)}", self.one_of(*[1] * 10, 2, 3)
        start, clause = self.declare(self.integer, name, first), f"for {name} in range({first}, {limit}, {step})"
        advance = self.one_of(f"{name}++", f"++{name}", f"{name} = {name} + 1") if step == 1 else f"{name} += {step}"
        test, form = f"{name} < {limit}", self.rng.randrange(18)
        if form == 0 and self.integer != "uint":
            test = f"{name} <= ({self.integer})({limit}) - 1"
        elif form == 1 and first == "0" and step == 1:
            test = f"{name} != {limit}"
        elif form in (2, 4, 15) and self.integer != "uint":
            start = self.declare(self.integer, name, f"({self.integer})({limit}) - 1")
            test, advance = f"{name} >= ({self.integer})({first})", f"{name} -= {step}" if step > 1 else f"{name}--"
            clause = f"for {name} in range({limit} - 1, {first} - 1, -{step})"
        elif form in (2, 5) and step == 1:
            start, advance = self.declare(self.integer, name, limit), ""
            test = f"{name}--" if first == "0" and self.chance(0.5) else f"{name}-- > {first}"
        elif form == 3:
            test = f"{limit} > {name}"

        def enter(may_jump):
            self.scope.counters += (Index(name, extent),)
            self.scope.may_jump = may_jump

        if form < 15:
            with self.block(f"for ({start}; {test}; {advance})", clause):
                enter(True)
                yield name
            return
        with self.block("if (1)" if self.chance(0.1) else ""):
            self.line(f"{start};")
            is_do = self.is_naughty()
            if is_do:
                self.line(f"if ({test})")
            head, end = ("do", f"}} while ({test});") if is_do else (f"while ({test})", "}")
            with self.block(head, clause, end=end):
                enter(False)
                yield name
                self.line(f"{advance};")
            if self.is_naughty():
                self.store(self.cast(name))

    # Statements

    def cell(self, indexes=None, buffer=None):
        """A cell of a new buffer that is this work-item's alone, and mostly this turn's."""
        if indexes is None:
            counters = [each for each in self.scope.counters if not self.is_naughty()]
            indexes = [self.twisted(each) if self.is_naughty() else each for each in counters]
        return self.at(buffer or self.buffer("out"), self.layout([*self.scope.ids, *indexes])())

    def store(self, value=None):
        self.line(f"{self.cell()} {self.one_of('=', '=', '=', '+=', '-=')} {value or self.value()};")

    def temporary(self):
        self.scope.values += (self.variable(self.real, "t", self.value()),)

    def update_of(self, target):
        """A function that writes one kind of statement that accumulates into the target."""
        least, most = ("fmin", "fmax") if self.is_float else ("min", "max")
        forms = ["{0} += {1};"] * 8 + ["{0} = {0} + {1};", "{0} = {1} + {0};", "{0} -= {1};", "*"]
        forms += [f"{{0}} = {least}({{0}}, {{1}});", f"{{0}} = {most}({{1}}, {{0}});"]
        if self.lanes == 1:
            forms += ["if ({1} > {0}) {0} = {1};", "{0} = {0} < {1} ? {0} : {1};"]
        else:
            forms += ["{0}.x += ({1}).y;"]
        if not self.is_float:
            forms += ["{0} ^= {1};", "{0} |= {1};"]
        form = self.rng.choice(forms)
        nearly = [
            "{0} = {1} - {0};",
            "{0} = {1};",
            "{0} = {0} / 2 + {1};",
            f"{{0}} = {most}({{0}} + {{1}}, {self.cast(0)});",
        ]

        def update():
            chosen = self.rng.choice(forms + nearly * 4) if self.is_naughty() else form
            if chosen != "*":
                self.line(chosen.format(target, self.value()))
            elif self.scalar == "int" or self.reorder:
                self.line(f"{target} *= {self.cast(f'{self.lane(self.load())} > 0 ? -1 : 1')};")
            else:
                self.line(f"{target} *= {self.load()};")

        return update

    def running_result(self):
        """Starts one, and gives its text and whether that is in memory."""
        start = self.one_of(self.cast(0), self.cast(0), self.cast(1), None) or self.load()
        match self.rng.randrange(12):
            case 0 | 1 | 2 | 3:
                cell = self.cell()
                if self.chance(0.6):
                    self.line(f"{cell} {self.one_of('=', '*=')} {start};")
                return cell, True
            case 4:
                name = self.fresh("sums")
                self.line(f"{self.real} {name}[2] = {{{start}, {self.cast(2)}}};")
                return f"{name}[{self.one_of('0', '1', f'{self.scope.ids[0].name} % 2')}]", False
            case 5:
                name = self.fresh("pair")
                self.define("pair", f"struct pair {{ int count; {self.real} total; }};")
                self.line(f"struct pair {name} = {{0, {start}}};")
                return f"{name}.total", False
        return self.variable(self.real, "sum", start), False

    def alias_of(self, cell):
        """The same cell through another parameter, which is given the same buffer."""
        buffer, index = cell[:-1].split("[", 1)
        alias = self.buffer("same")
        self.parameters[alias].alias = buffer
        return f"{alias}[{index}]"

    def reduction(self):
        results = [self.running_result() for _ in range(self.one_of(1, 1, 1, 2, 3))]
        updates = tuple(self.update_of(text) for text, _ in results)
        with self.loop():
            self.scope.updates += updates
            for text, is_in_memory in results:
                if self.is_naughty():
                    self.scope.values += (self.alias_of(text) if is_in_memory and self.chance(0.5) else text,)
            self.extras()
            if self.loops_left > 0 and self.chance(0.25):
                with self.loop():
                    self.unit(self.rng.choice(updates))
            for update in updates:
                self.unit(update)
            self.extras()
        for text, is_in_memory in results:
            if not is_in_memory:
                self.unit(lambda text=text: self.store(self.one_of(text, f"{text} * {self.constant()}")))
            if self.chance(0.5):
                self.scope.values += (text,)

    def extras(self):
        if self.chance(0.2):
            self.unit(self.temporary)
        while self.is_naughty() or self.chance(0.05):
            self.statement()

    def each_turn(self):
        with self.loop():
            self.statements()

    def recurrence(self):
        """Each turn reads a cell that another turn writes, or that none does."""
        buffer = self.buffer("out")
        with self.loop() as name:
            last = self.scope.counters[-1]
            others = [*self.scope.ids, *self.scope.counters[:-1]]
            place = self.layout([*others, Index(name, f"2 * {wrap(last.extent)} + 2")])
            written, read = self.one_of(
                (f"{name} + 1", name), (name, f"{name} + 1"), (f"2 * {name}", f"2 * {name} + 1"), (f"{name} + 1", "0"),
                (name, "2"), (name, f"{name} + {last.extent}"), (f"2 * {name}", name), (name, name),
            )  # fmt: skip
            written, read = (self.at(buffer, place([*(each.name for each in others), at])) for at in (written, read))
            if self.is_naughty():
                read = self.alias_of(read)
            self.line(f"{written} = {read} + {self.value()};")

    def passes(self):
        """Reads and writes the work-item's row of one buffer, in several steps whose order matters."""
        buffer, length, counter = self.buffer("out"), self.number("m"), f"k{len(self.scope.counters) + 1}"
        place = self.layout([*self.scope.ids, Index(counter, f"{length} + 1")])

        def cell(index):
            return self.at(buffer, place([*(each.name for each in self.scope.ids), index]))

        @contextmanager
        def along_row():
            head = f"for ({self.declare(self.integer, counter, '0')}; {counter} < {length}; {counter}++)"
            with self.block(head, f"for {counter} in range({length})"):
                self.scope.counters += (Index(counter, length),)
                yield self.one_of(counter, counter, counter, f"{counter} + 1")

        def add_up():
            total = self.variable(self.real, "sum", self.cast(0))
            with along_row() as index:
                self.line(f"{total} += {cell(index)} * {self.operand()};")
            self.scope.values += (total,)

        def update_row():
            with along_row() as index:
                self.line(f"{cell(index)} {self.one_of('=', '-=')} {self.one_of(self.operand(), *self.scope.values)};")

        def update_cell():
            self.line(f"{cell(self.one_of('0', length))} {self.one_of('=', '+=')} {self.operand()};")

        def read_cell():
            self.scope.values += (self.variable(self.real, "t", cell(self.one_of("0", length))),)

        steps = self.rng.choices([add_up, update_row, update_cell, read_cell], [3, 3, 2, 1], k=self.one_of(2, 3))
        turn = self.fresh("turn")
        with self.block(f"for (int {turn} = 0; {turn} < 2; {turn}++)" if self.chance(0.2) else ""):
            for step in [add_up, update_row] if self.chance(0.3) else steps:
                self.unit(step)
            if self.scope.values:
                self.unit(lambda: self.store(" + ".join(self.scope.values)))

    def carried(self):
        """A value that most turns set before they use it."""
        name = self.variable(self.real, "last", self.cast(1))
        with self.loop() as counter:
            if self.chance(0.7):
                self.line(f"if ({self.one_of(f'{counter} != 2', f'{self.lane(self.load())} < 3')})")
            self.line(f"    {name} = {self.value()};")
            self.store(name)
        if self.chance(0.3):
            self.store(name)

    def unsteady_loop(self):
        """The body changes the counter, or a limit that is a variable or a cell."""
        length, counter = self.number("m"), f"k{len(self.scope.counters)}"
        limit = self.cell([], self.buffer("out", kind="int")) if self.chance(0.4) else self.variable("int", "end", "0")
        total = self.variable(self.real, "sum", self.cast(0))
        self.line(f"{limit} = {length};")
        head = f"for ({self.declare(self.integer, counter, '0')}; {counter} < {limit}; {counter}++)"
        with self.block(head, f"for {counter} in range({length})"):
            self.scope.counters += (Index(counter, length),)
            self.scope.may_jump = False
            self.line(f"{total} += {self.value()};")
            self.line(f"if ({self.condition()[0]}) {self.one_of(f'{limit}--', f'{counter}++')};")
        self.store(total)

    def compaction(self):
        """Where a turn writes depends on the turns before it."""
        count = self.variable("int", "count", "0")
        with self.loop() as counter:
            last = self.scope.counters[-1]
            place = self.layout([*self.scope.ids, last])
            ids, buffer = [each.name for each in self.scope.ids], self.buffer("out")
            self.at(buffer, place([*ids, counter]))
            slot = self.fresh("slot")
            self.line(f"int {slot};")
            self.line(f"if ({self.condition()[0]} && ({slot} = {count}++) >= 0)")
            self.line(f"    {buffer}[{place([*ids, slot])}] = {self.value()};")

    def bumped_parameter(self):
        if self.scope.counters or self.walk == "strided":
            return self.store()
        buffer, start = self.buffer("row"), self.read_index()
        self.line(f"{buffer} += {start};")
        total = self.variable(self.real, "sum", self.cast(0))
        with self.loop() as counter:
            self.at(buffer, f"{start} + {counter}")
            self.line(f"{total} += {buffer}[{counter}] * {self.operand()};")
        self.store(total)

    def shadow(self):
        name, total = self.rng.choice(self.scope.ids + self.scope.counters).name, self.variable("int", "t", "1")
        self.line(f"{{ int hone_t = {name}; {{ int {name} = hone_t % 2; {total} += {name}; }} }}")
        self.store(self.cast(f"{total} + {name}"))

    def best_place(self):
        best, place = self.variable(self.scalar, "best", "100"), self.variable("int", "place", "-1")
        with self.loop() as counter:
            here = self.variable(self.scalar, "here", self.lane(self.value()))
            self.line(f"if ({here} {self.one_of('<', '<=')} {best}) {{ {best} = {here}; {place} = {counter}; }}")
        self.store(self.cast(place))

    def walking_pointer(self):
        buffer, start, step = self.buffer("a"), self.read_index(), self.one_of("1", "1", "2", self.number("gap"))
        pointer = self.variable(f"global const {self.real} *", "walker", f"{buffer} + ({start})")
        total, length = self.variable(self.real, "sum", self.cast(0)), self.number("m")
        counter = self.fresh("left")
        head = self.one_of(
            f"int {counter} = 0; {counter} < {length}; {counter}++", f"int {counter} = {length}; {counter}--;"
        )
        with self.block(f"for ({head})", f"for {counter} in range({length})"):
            self.at(buffer, f"{start} + {counter} * {step}")
            self.line(f"{total} += *{pointer} * {self.operand()};")
            self.line(f"{pointer} += {step};")
        self.store(total)

    def helper_loop(self):
        real, stride, length = self.real, self.one_of("1", self.number("p")), self.number("m")
        self.define(
            "inner",
            f"void inner(global const {real} *x, global const {real} *y, int n, int stride, {real} *result)\n"
            f"{{ {real} sum = 0; for (int i = 0; i < n; i++) sum += x[i] * y[i * stride]; *result = sum; }}",
        )
        (x, x_start), (y, y_start) = ((self.buffer("a"), self.read_index()) for _ in range(2))
        with self.within(f"for turn in range({length})"):
            self.at(x, f"{x_start} + turn")
            self.at(y, f"{y_start} + turn * {stride}")
        result = self.variable(real, "dot", self.cast(0))
        self.line(f"inner({x} + ({x_start}), {y} + ({y_start}), {length}, {stride}, &{result});")
        self.store(result)

    def private_array(self):
        """What it holds may differ between work-items through a value, a place, a condition or a pointer."""
        name, one_id = self.fresh("bins"), self.rng.choice(self.scope.ids).name
        self.line(f"{self.real} {name}[{PICKS}] = {{0}};")
        with self.loop() as counter:
            index = self.one_of(f"{counter} % {PICKS}", f"{one_id} % {PICKS}", None) or self.table("picks", counter)
            value = self.value() if self.chance(0.4) else self.cast(f"{counter} + 1")
            test = f"if ({self.condition()[0]}) " if self.chance(0.3) else ""
            self.line(
                f"{test}{self.one_of(f'{name}[{index}]', f'{name}[{index}]', f'*({name} + {index})')} += {value};"
            )
        if self.chance(0.3):
            self.line(f"if ({one_id} % 2) {name}[0] = {self.cast(7)};")
        self.store(f"{name}[0] - {name}[{self.scope.ids[-1].name} % {PICKS}]")

    def narrow_sum(self):
        kind = self.one_of("uchar", "ushort", "uint", "ulong", "int")
        name, buffer = self.variable(kind, "count", "3"), self.buffer("bytes", kind="uchar")
        with self.loop():
            byte = self.at(buffer, self.read_index())
            forms = [f"{name} += {byte} * 97;", f"if ({byte} > 1) {name}++;", f"{name} += {byte} * 0.75f;"]
            self.line(self.rng.choice(forms[:2] if self.reorder else forms))
        self.line(f"{self.cell(buffer=self.buffer('out', kind=kind))} = {name};")

    def mirrored(self):
        """Fills both triangles of a square from one."""
        if len(self.scope.ids) > 1 or self.scope.counters:
            return self.reduction()
        (row,), buffer, name = self.scope.ids, self.buffer("out"), "k0"
        head = f"for ({self.declare(self.integer, name, row.name)}; {name} < {row.extent}; {name}++)"
        with self.block(head, f"for {name} in range({row.name}, {row.extent})"):
            self.scope.counters += (Index(name, row.extent),)
            cell = self.at(buffer, f"{row.name} * {row.extent} + {name}")
            update = self.update_of(cell)
            self.line(f"{cell} = {self.cast(0)};")
            with self.loop():
                update()
            self.line(f"{self.at(buffer, f'{name} * {row.extent} + {row.name}')} = {cell};")

    def neighbours(self):
        index = self.rng.choice(self.scope.ids + self.scope.counters)
        buffer, others = self.buffer("a"), [each for each in self.scope.ids if each != index]
        place, condition = self.layout([*others, index]), f"{index.name} > 0 && {index.name} + 1 < {index.extent}"
        with self.block(f"if ({condition})", f"if {condition}"):
            places = (place([*(each.name for each in others), index.name + shift]) for shift in (" - 1", "", " + 1"))
            self.store(f"{self.constant()} * ({' + '.join(self.at(buffer, each) for each in places)})")

    def branch(self):
        text, clauses = self.condition()
        with self.block(f"if ({text})", *clauses):
            self.statement()
        if self.chance(0.4):
            with self.block("else", *(f"if not ({text})" for _ in clauses)):
                self.statement()

    def switch(self):
        name = self.variable(self.real, "t", self.cast(1))
        with self.block(f"switch ({self.rng.choice(self.scope.ids + self.scope.counters).name} % 3)"):
            self.line(f"case 0: {name} = {self.value()}; {self.one_of('break;', '')}")
            self.line(f"case 1: {name} += {self.value()}; break;")
        self.store(name)

    def jump(self):
        words = ["break"] * bool(self.scope.counters) + ["continue"] * 2 * self.scope.may_jump
        words += ["return"] * (not self.sees_group)
        if words:
            (text, clauses), word = self.condition(), self.rng.choice(words)
            self.line(f"if ({text}) {word};")
            self.scope.clauses += tuple(f"if not ({text})" for _ in clauses)

    def atomic(self):
        index = self.rng.choice(self.scope.ids + self.scope.counters).name
        cell = self.at(
            self.buffer("tally", kind="uint"), self.one_of(f"{index} % 3", "0", None) or self.table("picks", index)
        )
        self.line(
            self.one_of(
                f"atomic_inc(&{cell});", f"atomic_add(&{cell}, (uint){index});", f"atomic_max(&{cell}, (uint){index});"
            )
        )

    def statement(self):
        choices = [self.store] * 4 + [self.temporary, self.neighbours]
        if self.depth < 5:
            choices += [self.branch] * 2
        if self.scope.updates:
            choices += [self.rng.choice(self.scope.updates)] * 3
        if self.mischief:
            choices += [self.jump] * 4 + [self.atomic, self.atomic, self.switch, self.shadow]
        if self.loops_left > 0 and len(self.scope.counters) < 3:
            choices += [self.reduction] * 24 + [self.each_turn] * 10 + [self.recurrence, self.mirrored] * 2
            choices += [self.passes] * 8 + [self.private_array] * 3
            choices += [self.carried, self.best_place, self.walking_pointer, self.helper_loop]
            choices += [self.narrow_sum, self.narrow_sum, self.unsteady_loop, self.compaction, self.bumped_parameter]
        self.unit(self.rng.choice(choices))

    def statements(self):
        for _ in range(self.one_of(1, 1, 1, 2, 2, 3)):
            self.statement()

    # Kernels

    def name_ids(self, values):
        ids = tuple(Index("xyz"[dim], self.number(EXTENTS[dim])) for dim in range(self.dims))
        for index, value in zip(ids, values, strict=True):
            self.line(f"{self.declare(self.id_type, index.name, value)};")
        self.scope.ids = ids

    def launch_ids(self):
        self.scope.clauses = tuple(f"for {'xyz'[dim]} in ids[{dim}]" for dim in range(self.dims))
        values = [f"get_global_id({dim})" for dim in range(self.dims)]
        if self.chance(0.1):
            self.define("my_id", "size_t my_id(uint dim) { return get_global_id(dim); }")
            values = [f"my_id({dim})" for dim in range(self.dims)]
        self.name_ids([self.joined_id(dim) for dim in range(self.dims)] if self.joins_ids else values)

    def joined_id(self, dim):
        def part(question, kinds=("int", "uint", "long", "size_t")):
            kind, call = self.one_of(*kinds), f"{question}({dim})"
            return self.variable(kind, "part", call) if self.chance(0.4) else f"({kind}){call}"

        kinds = ("int",) if self.chance(0.5) else ("int", "uint", "long", "size_t")
        group, width, me = (part(f"get_{name}", kinds) for name in ("group_id", "local_size", "local_id"))
        joined = self.one_of(
            f"{group} * {width} + {me}",
            f"{me} + {width} * {group}",
            f"7 + {group} * {width} + {me} - 7",
            f"({group} * {width} * 4 + ({me} << 2)) / 4",
            f"999 - (999 - {group} * {width} - {me})",
            f"-(int)(-1 * (int){width} * (int){group} + -(int){me})",
            f"{group} * {width} + 3 + {me} - 3",
            f"{group} * {width} + 2 * {me} - {me}",
            f"{group} * {width} - {me} + 2 * {me}",
        )
        return f"({joined}) + get_global_offset({dim})"

    def guards(self):
        return [f"{each.name} < {each.extent}" for each, has in zip(self.scope.ids, self.guarded, strict=True) if has]

    @contextmanager
    def guard(self):
        test = " && ".join(self.guards()) or "1"
        with self.block(f"if ({test})", f"if {test}"):
            yield

    def item_kernel(self):
        if self.dims == 1 and self.chance(0.08):
            self.walk, self.guarded = "strided", [True]
            self.scope.ids = (Index("x", self.number("nx")),)
            head = f"for ({self.id_type} x = get_global_id(0); x < nx; x += get_global_size(0))"
            with self.block(head, "for x in range(ids[0][0], nx)"):
                return self.item_body()
        if self.dims == 2 and self.chance(0.12):
            self.walk, self.guarded = "flat", [False, True]
            self.scope.clauses = ("for id in ids[0]", "for x in [id % nx]", "for y in [id / nx]")
            self.name_ids(["get_global_id(0) % nx", "get_global_id(0) / nx"])
        else:
            self.launch_ids()
        if self.chance(0.5):
            with self.guard():
                return self.item_body()
        returns = [test.replace("<", ">=") for test in self.guards()]
        for test in [" || ".join(returns)] if len(returns) > 1 and self.chance(0.6) else returns:
            self.line(f"if ({test}) return;")
        self.scope.clauses += tuple(f"if {test}" for test in self.guards())
        self.item_body()

    def one_nest(self):
        """Nothing is written outside the loop, so that only what happens within decides whether it can be spread."""
        if self.chance(0.3):
            self.unit(self.temporary)
        self.loops_left += 1
        self.unit(self.one_of(*[self.each_turn] * 6, *[self.recurrence, self.passes] * 2, self.mirrored, self.carried))

    def item_body(self):
        if self.dims < 3 and self.chance(0.4):
            return self.one_nest()
        self.statements()
        if self.dims == 2 and self.scalar == "float" and self.chance(0.15):
            self.parameters["canvas"] = Parameter("canvas", "write_only image2d_t canvas", "image")
            self.line(f"write_imagef(canvas, (int2)(x, y), (float4)({self.lane(self.value())}));")
        elif self.scope.values or not any(name.startswith("out") for name in self.parameters):
            self.unit(self.store)

    def group_kernel(self):
        self.launch_ids()
        me, width, group, groups = "0", "1", "0", "1"
        for dim in range(self.dims):
            me, width = f"{me} + {width} * get_local_id({dim})", f"{width} * get_local_size({dim})"
            group, groups = f"{group} + {groups} * get_group_id({dim})", f"{groups} * get_num_groups({dim})"
        for name, value in (("me", me), ("width", width), ("group", group)):
            self.line(f"{self.declare('int', name, value.replace('0 + 1 * ', '').replace('1 * ', ''))};")
        position = ", ".join(each.name for each in self.scope.ids)
        self.scope.clauses += (f"for me, width, group in [place_in_group({position})]",)
        self.skips_barriers = self.is_naughty()
        if self.skips_barriers:
            self.line("if (group == 1) return;")
            self.scope.clauses += ("if group != 1",)
        for _ in range(self.one_of(1, 1, 2, 3)):
            steps = [self.exchange, self.exchange, self.tiled_loop, self.tree_sum, self.broadcast, self.local_tally]
            self.unit(self.rng.choice([*steps, self.guarded_statement]))
        with self.guard():
            self.unit(lambda: self.store(" + ".join(self.scope.values) or self.cast("me + group")))

    def guarded_statement(self):
        with self.guard():
            self.statement()

    def tile(self):
        name = self.fresh("tile")
        if self.chance(0.5):
            self.declared[name] = f"local {self.real} {name}[{MOST_GROUP}];"
        else:
            self.parameters[name] = Parameter(name, f"local {self.real} *{name}", "local", self.scalar, self.lanes)
        return name

    def barrier(self):
        if self.chance(0.1):
            self.line(f"{self.define('meet', 'void meet(void) { barrier(CLK_LOCAL_MEM_FENCE); }')}();")
        else:
            self.line("barrier(CLK_LOCAL_MEM_FENCE);")

    def unguarded_value(self):
        """Outside the guard an id may pass its extent, which a twisted index counts on."""
        mischief, self.mischief = self.mischief, 0
        value = self.value()
        self.mischief = mischief
        return value

    def fill(self, tile):
        """What it holds may differ between groups through a value, a place or a condition, or not at all."""
        one_group = f"get_group_id({self.rng.randrange(self.dims)})"
        place = self.one_of("me", "me", "me", f"(me + {one_group}) % width")
        value = self.unguarded_value() if self.chance(0.4) else self.at(self.buffer("a"), "me")
        self.line(f"{tile}[{place}] = {value};")
        test = self.one_of("", "", f"if ({one_group} % 2) ", "if (x % 3 == 0) ", "if (me % 2) ")
        if self.chance(0.5):
            target = self.one_of(f"{tile}[{place}]", f"{tile}[{place}]", f"*({tile} + {place})")
            self.line(f"{test}{target} += {self.cast(self.one_of('2', 'me', one_group))};")
        self.barrier()

    def exchange(self):
        if self.chance(0.25):
            buffer = self.buffer("out")
            self.line(f"{self.at(buffer, 'group * width + me')} = {self.unguarded_value()};")
            self.line("barrier(CLK_GLOBAL_MEM_FENCE);")
            other = self.at(buffer, "group * width + (me + 1) % width")
        else:
            tile = self.tile()
            self.fill(tile)
            other = f"{tile}[{self.one_of('(me + 1) % width', 'width - 1 - me')}]"
        self.scope.values += (self.variable(self.real, "t", other),)

    def tiled_loop(self):
        tile, buffer, total = self.tile(), self.buffer("a"), self.variable(self.real, "sum", self.cast(0))
        length = self.number("m")
        if self.is_naughty():
            length = self.one_of(f"{length} + group", None) or self.table("picks", "group")
        with self.block(f"for (int top = 0; top < {length}; top += width)", f"for top in range(0, {length}, width)"):
            with self.block(f"if (top + me < {length})", f"if top + me < {length}"):
                self.line(f"{tile}[me] = {self.at(buffer, self.one_of('top + me', 'group * m + top + me'))};")
            self.barrier()
            self.line(f"for (int e = 0; e < width && top + e < {length}; e++)")
            self.line(f"    {total} += {tile}[e] * {wrap(self.unguarded_value())};")
            self.barrier()
            if self.is_naughty():
                self.line("if (group % 2) break;")
        self.scope.values += (total,)

    def tree_sum(self):
        tile = self.tile()
        self.fill(tile)
        with self.block(f"for (int step = {MOST_GROUP // 2}; step > 0; step >>= 1)"):
            self.line(f"if (me < step && me + step < width) {tile}[me] += {tile}[me + step];")
            self.barrier()
        self.line(f"if (me == 0) {self.at(self.buffer('out'), 'group')} = {tile}[0];")

    def broadcast(self):
        name = self.fresh("shared")
        self.declared[name] = f"local {self.real} {name};"
        with self.block("if (me == 0)", "if me == 0"):
            self.line(f"{name} = {self.unguarded_value()};")
        self.barrier()
        self.scope.values += (name,)

    def local_tally(self):
        name = self.fresh("counts")
        self.declared[name] = f"local uint {name}[{PICKS}];"
        self.line(f"for (int e = me; e < {PICKS}; e += width) {name}[e] = 0;")
        self.barrier()
        index = self.one_of("x", "me")
        self.line(f"atomic_inc(&{name}[{self.table('picks', index)}]);")
        self.barrier()
        self.scope.values += (self.cast(f"{name}[me % {PICKS}]"),)


def wrap(text):
    return text if re.fullmatch(r"\w+", text) else f"({text})"
