"""As a framework's development server, it is bound to 127.0.0.1 and checks Host and Origin."""

import web

HOST = "localhost:5173"
PAGE = """<!doctype html>
<script>
  const socket = new WebSocket(`ws://${location.host}/socket`);
  const words = ["first", "second"];
  socket.onopen = () => socket.send(words.shift());
  socket.onerror = () => console.log("page: the socket failed");
  socket.onmessage = ({ data }) => {
    console.log(`page: ${data}`);
    if (words.length > 0) socket.send(words.shift());
  };
</script>
"""


class Site(web.Handler):
    def do_GET(self):
        origin = self.headers.get("Origin", f"http://{HOST}")
        if self.headers["Host"] != HOST or origin != f"http://{HOST}":
            self.reply("blocked", 403)
        elif self.path == "/":
            self.reply(PAGE, Content_Type="text/html")
        elif self.path == "/login":
            cookie = "session=1; Domain=localhost; Path=/"
            self.reply("", 302, Location=f"http://{HOST}/home", Set_Cookie=cookie)
        else:
            super().do_GET()


server = web.Server(("127.0.0.1", 5173), Site)
print("serving", flush=True)
server.serve_forever()
