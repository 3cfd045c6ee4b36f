# Everyday sentences by Tatoeba's contributors (CC BY 2.0 FR), packaged by OPUS. Downloaded once, into the cache.
data:
  train: [https://object.pouta.csc.fi/OPUS-Tatoeba/v2023-04-12/moses/cmn-en.txt.zip]
