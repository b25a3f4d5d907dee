# The `interpreter` image. Hutch builds it when it is first asked for.
FROM debian:trixie-slim

# matplotlib's font tools want either python3-munkres or SciPy, which is far larger. Deno, which has
# a Jupyter kernel built in, comes from its makers' package.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
    ca-certificates curl fonts-wqy-microhei git iproute2 jq netcat-openbsd openssh-server procps \
    python-is-python3 python3-ipykernel python3-jupyter-client python3-matplotlib python3-munkres \
    python3-openpyxl python3-pandas python3-pip ripgrep rsync sudo unzip \
 && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_* \
 && pip config --global set global.break-system-packages true \
 && pip install --no-cache-dir bash_kernel==0.10.0 deno==2.9.9

RUN useradd --uid 1000 --create-home --shell /bin/bash user \
 && install --directory --owner user --group user /workspace \
 && printf '%s\n' 'Defaults !fqdn, !env_reset, !secure_path, always_set_home' \
    'user ALL=(ALL:ALL) NOPASSWD:SETENV: ALL' >/etc/sudoers.d/user \
 && git config --system user.name 'Sandbox user' \
 && git config --system user.email user@sandbox.invalid

# Python puts the user's packages on its path only if their folder exists when the kernel starts.
COPY . /usr/lib/hutch/
RUN cd /usr/lib/hutch && mkdir -p /etc/hutch && chmod 644 ./* \
 && install boot.sh /etc/hutch/boot && install warm-up.sh /etc/hutch/warm-up \
 && install rehearsal.sh /etc/hutch/rehearsal && install interpreter.sh interpreter \
 && bash matplotlib.sh && rm ./*.sh Dockerfile && python3 -m compileall -q . \
 && runuser -u user -- sh -c 'python3 -m site --user-site | xargs mkdir -p'

ENV LANG=C.UTF-8 DENO_NO_UPDATE_CHECK=1 \
    PATH=/home/user/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
USER user
WORKDIR /workspace
CMD ["bash"]
