"""A tensor decomposition, a Gaussian mixture and a topic model, on data that is already on this machine."""

from pydoc_data.topics import topics as python_manual
from time import perf_counter

from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import CountVectorizer

import jennrich as jr

print(f"jennrich {jr.__version__} on {jr.instruction_set()} kernels")
digits = load_digits()

began = perf_counter()
cp = jr.decompose(digits.images, 4, nonnegative=True)
print(f"\n1,797 images of digits as a tensor, in {perf_counter() - began:.3f} s\n{cp}")

mixture = jr.SphericalGaussianMixture(10)
began = perf_counter()
mixture.fit(digits.data)
print(f"\nThe means of a mixture of the same images, in {perf_counter() - began:.3f} s")
for line in mixture.means_.reshape(10, 8, 8).transpose(1, 0, 2):
    print("".join(" .+#"[min(int(pixel / 4), 3)] for pixel in line.ravel()))

paragraphs = [paragraph for page in python_manual.values() for paragraph in page.split("\n\n")]
vectoriser = CountVectorizer(stop_words="english", token_pattern=r"\b[a-z]{3,}\b", min_df=3)
counts = vectoriser.fit_transform(paragraphs)
lda = jr.LatentDirichletAllocation(8)
began = perf_counter()
lda.fit(counts, vocabulary=vectoriser.vocabulary_)
print(f"\nTopics of {len(paragraphs):,} paragraphs of Python's manual, in {perf_counter() - began:.3f} s")
for words in lda.top_words(8):
    print(" ", *words)
