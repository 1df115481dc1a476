"""Other toolkits, driven as their users would drive them on spoken digits."""

from collections.abc import Mapping

from benchmarks.peers.hmmlearn_peer import Hmmlearn
from benchmarks.peers.htk import Htk
from benchmarks.peers.kaldi import Kaldi
from benchmarks.peers.peer import Peer

Installed = Mapping[str, type[Peer]]

PEERS: Installed = {"HTK": Htk, "Kaldi": Kaldi, "hmmlearn": Hmmlearn}
