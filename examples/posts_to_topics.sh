#!/bin/sh
# From a CSV file of posts to each post's topic shares. It writes its files in the current folder.
set -eu

# Any CSV file with a column of text will do. This one holds the paragraphs of Python's manual.
python - <<'PYTHON'
import csv
from pydoc_data.topics import topics

with open("posts.csv", "w", encoding="utf-8", newline="") as file:
    posts = [(page, text) for page in topics for text in topics[page].split("\n\n")]
    csv.writer(file).writerows([("id", "page", "text"), *((2**60 + i, *post) for i, post in enumerate(posts))])
PYTHON

jennrich topics posts.csv --text-column text -k 8 -o topics.npz
jennrich apply topics.npz posts.csv --keep id,page -o shares.csv
