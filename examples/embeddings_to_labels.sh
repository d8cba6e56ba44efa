#!/bin/sh
# From Parquet shards of embeddings to a label for each id. It writes its files in the current folder.
set -eu

# Simulated embeddings: row i belongs to cluster i % 6.
mkdir -p embeddings
python - <<'PYTHON'
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

random = np.random.default_rng(0)
centres = random.standard_normal((6, 96))
for shard, rows in enumerate(np.arange(18_000).reshape(3, -1)):
    vectors = (centres[rows % 6] + random.standard_normal((len(rows), 96))).astype(np.float32)
    pq.write_table(pa.table({"id": 2**60 + rows, "embedding": list(vectors)}), f"embeddings/{shard}.parquet")
PYTHON

jennrich mixture embeddings --columns embedding --covariance spherical -o clusters.npz
jennrich apply clusters.npz embeddings --keep id -o labels.parquet
