"""What travels between client and server. Outside `hub`, no type can carry a case, an input or an answer."""
