name: Support reply
description: May the bot send this reply, or should a person look first?
scale: { type: binary }

criteria:
  - id: courteous
    name: Apologises or says thanks
    judge: { type: benchmark, method: keywords, keywords: [sorry, thank], mode: any }

  - id: brief
    name: Fits in a chat bubble
    scale: { type: numeric, min: 0, max: 10 }
    judge: { type: benchmark, method: length, max: 40 }

aggregation:
  passThreshold: 70
