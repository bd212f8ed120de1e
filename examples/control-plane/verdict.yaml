project: support-bot
