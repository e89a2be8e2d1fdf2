"""Made-up GPUs, which a pool sees through the stand-in for NVIDIA's library in tests/nvml.

    cards = Cards(pool)                    # before the pool's first command
    big = cards.add(memory=81920)          # its UUID; memory is in MiB, and load in percent
    cards.put(pid, big, memory=4000, load=90)
    pool.submit_script("./on-card $$ 4000 90; await go", "request_gpus = 1\\nqueue")

`on-card PID MEMORY [LOAD [CARD]]` puts a process on CARD, or on the first of its CUDA_VISIBLE_DEVICES. A job
calls it as `./on-card` in the pool's working folder, or by the path `cards.on_card`. A process leaves its
card when it ends, unless it `stays`.
"""

import hashlib
import shutil
import uuid

from conftest import BIN

DRIVER_NOT_LOADED, VERSION_MISMATCH = 9, 18
ON_CARD = r"""#!/bin/sh
card=${4:-${CUDA_VISIBLE_DEVICES%%,*}}
case $card in [0-9]*) card=$(grep '^card.*bus=' FILE | sed -n "$((card + 1))p" | cut -f2) ;; esac
printf 'process\t%s\tpid=%s\tcard=%s\tmemory=%s\tload=%s\tgone=0\n' \
  "$1@$card" "$1" "$card" "$2" "${3:-0}" >>FILE
""".replace("FILE", '"${0%/*}/nvml/cards"')


class Cards:
    def __init__(self, pool, old_driver=False):
        """For the system pool, pass the `machine`: this starts its daemon again."""
        is_shared = hasattr(pool, "daemons")
        folder = (pool.folder if is_shared else pool.dir) / "nvml"
        folder.mkdir()
        library = BIN.parent / ("nvml/old" if old_driver else "nvml") / "libnvidia-ml.so.1"
        assert library.exists(), f"the target unit-tests builds {library}"
        shutil.copy(library, folder)  # Another account may have no way into the build folder.
        self.file, self.on_card, self.added = folder / "cards", folder.parent / "on-card", []
        self.on_card.write_text(ON_CARD)
        self.on_card.chmod(0o755)
        self.driver(cuda=12040)
        self.file.chmod(0o666)
        self.env = {"LD_LIBRARY_PATH": str(folder), "STAND_IN_NVML": str(self.file)}
        (pool.roost if is_shared else pool).env.update(self.env)
        if is_shared:
            pool.restart("roostd")

    def _write(self, kind, name, fields):
        words = [f"{key}={int(value) if isinstance(value, bool) else value}" for key, value in fields.items()]
        with self.file.open("a") as file:
            file.write("\t".join([kind, name, *words]) + "\n")

    def _add(self, kind, prefix, fields):
        name = f"{prefix}-{uuid.UUID(bytes=hashlib.sha256(bytes([len(self.added)])).digest()[:16])}"
        self.added.append(name)
        self._write(kind, name, {"uuid": name} | fields)
        return name

    def add(self, memory=24576, model="NVIDIA RTX A5000", capability=8.6, **fields):
        """Adds a card further along the bus. Its minor number is not its index. A memory of 0 is unknown."""
        place = len(self.added)
        return self._add("card", "GPU", dict(memory=memory, model=model, capability=round(capability * 10),
                                             bus=place + 1, minor=place ^ 1, reserved=300) | fields)

    def add_slice(self, card, place, memory=4864, model="NVIDIA A100 MIG 1g.5gb"):
        """Puts the card in MIG mode. It has the places 0 to 6."""
        self.change(card, mig=True)
        return self._add("slice", "MIG", dict(card=card, place=place, memory=memory, model=model))

    def change(self, card, **fields):
        """Beside those of add(): mig, gone, lost, forbidden, unlisted_memory and unlisted_load, and
        hides_memory and hides_load, which concern the card's processes."""
        self._write("card", card, fields)

    def vanish(self, card):
        self.change(card, lost=True)

    def come_back(self, card):
        self.change(card, lost=False)

    def put(self, pid, card, memory, load=0, graphics=False, stays=False):
        """One that `stays` is listed until take_off(), whether or not there is such a process."""
        self._write("process", f"{pid}@{card}", dict(pid=pid, card=card, memory=memory, load=load,
                                                     graphics=graphics, stays=stays, gone=False))

    def take_off(self, pid, card):
        self._write("process", f"{pid}@{card}", dict(gone=True))

    def driver(self, **fields):
        self._write("driver", "driver", fields)

    def break_driver(self, status=VERSION_MISMATCH):
        self.driver(status=status)

    def hang(self):
        self.driver(hangs=True)

    def crash(self):
        """Any call ends the process that makes it."""
        self.driver(crashes=True)

    def mend(self):
        self.driver(status=0, hangs=False, crashes=False)
