# The home page
en:
  open: Open the door  # a button
  single: 'It''s my book'
  double: "The dog\nThe cat"
  shared: &shared The red apple
  again: *shared
  days: [First day, "Last day"]
  literal: |
    The first line
    The second line

  folded: >-
    The dog runs
    very fast
  count: 3
  visible: yes
  secret: !vault The hidden words
  ? The long key
  : - name: The small cat
