# Screens what comes in and hands it to a desk, then checks the desk's note before a team reads it.
name: Research desk

entries:
  # A new item: title, text and, if you have it, source.
  intake: screen
  # A desk's note about an item: title, text, note and, if you have it, known.
  review: fact_check

stages:
  screen:
    rubric: ../rubrics/research-screen.yaml
    routes: { read: route, skip: drop, review: editor }
  route:
    rubric: ../rubrics/research-routing.yaml
    routes: { papers: papers, tools: tools, industry: industry, review: editor }
  fact_check:
    rubric: ../rubrics/research-fact-check.yaml
    routes: { holds: novelty, revise: rewrite, review: editor }
  novelty:
    rubric: ../rubrics/research-novelty.yaml
    routes: { new: briefing, seen: archive, review: editor }

# Your code acts on the lane. Whatever a model is unsure of goes to the editor.
lanes:
  - { key: papers, label: Papers desk, kind: agent }
  - { key: tools, label: Tools desk, kind: agent }
  - { key: industry, label: Industry desk, kind: agent }
  - { key: rewrite, label: Back to its writer, kind: agent }
  - { key: briefing, label: Team's briefing, kind: deliver }
  - { key: archive, label: Archive, kind: store }
  - { key: editor, label: Editor, kind: escalate }
