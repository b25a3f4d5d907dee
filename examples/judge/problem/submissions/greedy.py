print(len(b"x" * (256 << 20)))
