# `verdict study keywords` judges each search result with this rubric.
name: SERP beatability
description: Finds the weakness that would let a better page outrank one search result.
context: This is one result from the first page of a web search. Go by what is given, since you cannot open the page.

# A fixed release of the model, since an alias such as jev-latest can move under your thresholds.
defaultJudge: { type: decision, provider: typesafe, model: jev-1.13.0 }
scale: { type: binary }

fields:
  - { key: keyword, label: Keyword }
  - { key: title, label: Title }
  - { key: url, label: Link }
  - { key: snippet, label: Snippet, required: false }
  - { key: published, label: Publish date, required: false }
  - { key: domain_rating, label: Domain rating, required: false }
  # A model does not know the date.
  - { key: today, label: Date of the search, required: false }

criteria:
  - id: answers_search
    name: Does the page called `title` answer the exact search in `keyword`?
    anchors:
      yes: It is about that very need, with every qualifier in the search
      no: It is about a wider, narrower or neighbouring subject

  - id: forum
    name: Is the page at `url` a forum thread?
    anchors:
      yes: It is a discussion among users, on a forum, a social network or a question site
      no: It is an article, a product page, a tool or a reference

  - id: thin
    name: Do the signs in `title` or `snippet` point to a thin page?
    anchors:
      yes: It looks like a stub, a tag page, a bare listing or filler
      no: It looks like a full treatment, or nothing suggests otherwise

  - id: outdated
    name: Is the page called `title` out of date for `keyword`?
    description: Compare `published`, or a year in the title, with `today`. Some subjects do not age.
    anchors:
      yes: The subject has moved on since it was written
      no: It is recent, its subject does not age, or nothing shows its age

  - id: strong_site
    name: Is `url` on a strong site?
    description: Go by `domain_rating`, which is from 0 to 100, if it is given.
    anchors:
      yes: The rating is 50 or more or, with no rating, the site is widely known or official
      no: The rating is under 50 or, with no rating, the site is obscure

# The total is how likely the result's likeliest weakness is.
aggregation: { method: formula, formula: "max(1 - answers_search, forum, thin, outdated, 1 - strong_site)" }

# A study lists the results that the model was split on, so `split` sends nothing to the inbox.
outcomes:
  - { key: solid, label: No weakness, tone: pass }
  - { key: beatable, label: Beatable, tone: flag }
  - { key: split, label: Too close to call, tone: flag }

# One weakness is enough. Between 0.4 and 0.6 the model is unsure.
rules:
  - { when: [{ q: answers_search, op: lte, value: 0.4 }], then: beatable }
  - { when: [{ q: forum, op: gte, value: 0.6 }], then: beatable }
  - { when: [{ q: thin, op: gte, value: 0.6 }], then: beatable }
  - { when: [{ q: outdated, op: gte, value: 0.6 }], then: beatable }
  - { when: [{ q: strong_site, op: lte, value: 0.4 }], then: beatable }
  - when:
      - { q: answers_search, op: gte, value: 0.6 }
      - { q: forum, op: lte, value: 0.4 }
      - { q: thin, op: lte, value: 0.4 }
      - { q: outdated, op: lte, value: 0.4 }
      - { q: strong_site, op: gte, value: 0.6 }
    then: solid
fallback: split
