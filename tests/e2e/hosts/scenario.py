"""What must work on every kind of host. It is shell, since the Intel host takes nothing else."""

# A process that adds one to a number in its memory whenever `count` asks, after a timer.
COUNTER = """
start_counter() {
  hutch exec "$1" -- sh -c '
    cd /tmp && mkfifo asked told
    (n=0; while read -r _ <asked; do sleep 0.1; echo $((n += 1)) >told; done) >/dev/null 2>&1 &'
}
count() {
  hutch exec "$1" -- sh -c 'echo >/tmp/asked; cat /tmp/told'
}
"""

KEEP_A_PROCESS = f"""
{COUNTER}
hutch create chat --idle-pause 0 "$@" >/dev/null
start_counter chat
echo "started: $(count chat)"
hutch pause chat
hutch wake chat
echo "woken: $(count chat)"
copy=$(hutch fork chat)
echo "copy: $(count "$copy") $(count "$copy")"
echo "original: $(count chat)"
hutch stop "$copy"
"""
PROCESS_WAS_KEPT = "started: 1\nwoken: 2\ncopy: 3 4\noriginal: 3\n"

MAIN_JOB = f"hutch run -- python3 -c 'print(6 * 7)'\n{KEEP_A_PROCESS}"
MAIN_JOB_DONE = "42\n" + PROCESS_WAS_KEPT

SMALL = ["--image", "minimal", "--cpus", "1", "--memory", "256M"]

AS_ORDINARY_USER = ["setpriv", "--reuid=1000", "--regid=1000", "--clear-groups"]

# Docker's default set.
CONTAINER_CAPABILITIES = (
    "audit_write chown dac_override fowner fsetid kill mknod net_bind_service net_raw setfcap "
    "setgid setpcap setuid sys_chroot"
)
AS_CONTAINER_ROOT = [
    "setpriv",
    "--inh-caps=-all",
    "--bounding-set=-all,+" + ",+".join(CONTAINER_CAPABILITIES.split()),
]


def script(text, *arguments):
    """An argv that stops at the script's first failure."""
    return ["sh", "-ec", text, "sh", *arguments]
