import hashlib
import random
import time

import pytest
from sqlalchemy import insert, select

from muster_model.contents import BATCH_BYTES, SMALL_BYTES
from muster_orchestrator.code.serving import BlobServer
from muster_orchestrator.store.blobs import PIECE_BYTES, delete_blobs, read_blob, store_blobs
from muster_orchestrator.store.tables import blob_pieces, blobs


def made(*sizes):
    contents = [random.Random(number).randbytes(size) for number, size in enumerate(sizes)]
    return {hashlib.sha256(content).hexdigest(): content for content in contents}


def framed(files):
    return b"".join(len(content).to_bytes(8) + content for content in files.values())


@pytest.mark.parametrize("size", [0, PIECE_BYTES, PIECE_BYTES + 1, 3 * PIECE_BYTES])
def test_a_file_is_served_whole_and_never_more_than_a_piece_at_a_time(ledger, size):
    files = made(1, size, 2)
    for _ in range(2):
        ledger.write(store_blobs, ledger.context.cipher, files)
    served = list(BlobServer(ledger.context).stream(list(files)))
    assert b"".join(served) == framed(files)
    assert max(map(len, served)) < PIECE_BYTES + 100
    assert {digest: ledger.read(read_blob, ledger.context.cipher, digest) for digest in files} == files


def test_a_large_file_that_the_first_release_sealed_whole_is_read_and_is_split_when_it_is_served(ledger):
    files, cipher = made(2 * PIECE_BYTES + 5), ledger.context.cipher
    [(digest, content)] = files.items()
    row = {
        "digest": digest,
        "size": len(content),
        "wanted_at": 0,
        "sealed": cipher.seal_bytes(content, f"file {digest}"),
    }
    ledger.write(lambda connection: connection.execute(insert(blobs), row))
    for _ in range(2):
        assert ledger.read(read_blob, cipher, digest) == content
        served = list(BlobServer(ledger.context).stream([digest]))
        assert (b"".join(served), max(map(len, served))) == (framed(files), PIECE_BYTES)


def test_a_deleted_file_leaves_no_pieces(ledger):
    files = made(2 * PIECE_BYTES)
    ledger.write(store_blobs, ledger.context.cipher, files)
    for wanted_before, left in ((0, 1), (time.time() + 1, 0)):
        ledger.write(delete_blobs, list(files), wanted_before)
        assert len(ledger.read(lambda connection: connection.execute(select(blob_pieces)).all())) == left


def test_a_batch_passes_over_large_and_absent_files_and_ends_when_it_is_full(ledger):
    fitting = BATCH_BYTES // SMALL_BYTES
    files = made(SMALL_BYTES + 1, *[SMALL_BYTES] * (fitting + 1))
    ledger.write(store_blobs, ledger.context.cipher, files)
    batch = BlobServer(ledger.context).small_contents(["0" * 64, *files])
    assert batch == [None, None, *list(files.values())[1:-1]]
