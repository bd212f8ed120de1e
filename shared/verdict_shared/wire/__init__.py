"""What travels between client and server. No type here can carry a case, an input or an answer."""
