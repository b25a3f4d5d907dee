# The `docker` image. Hutch builds it when it is first asked for.
FROM debian:trixie-slim

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
    ca-certificates curl docker-buildx docker-cli docker-compose docker.io git iproute2 jq less \
    openssh-server procps ripgrep rsync sudo xz-utils \
 && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_*

RUN useradd --uid 1000 --create-home --shell /bin/bash --groups docker user \
 && install --directory --owner user --group user /workspace \
 && printf '%s\n' 'Defaults !fqdn, !env_reset, !secure_path, always_set_home' \
    'user ALL=(ALL:ALL) NOPASSWD:SETENV: ALL' >/etc/sudoers.d/user \
 && git config --system user.name 'Sandbox user' \
 && git config --system user.email user@sandbox.invalid

# The daemon starts at each boot, and a template is saved with it running. Containers count as
# commands, so that they cannot starve Hutch's agent.
RUN mkdir -p /etc/hutch \
 && printf '%s\n' '#!/bin/sh' \
    'setsid dockerd --cgroup-parent /commands/docker >/var/log/docker.log 2>&1 &' >/etc/hutch/boot \
 && printf '%s\n' '#!/bin/sh' \
    'for _ in $(seq 300); do [ -S /run/docker.sock ] && exec docker version; sleep 1; done' \
    >/etc/hutch/warm-up \
 && chmod 755 /etc/hutch/boot /etc/hutch/warm-up

VOLUME /var/lib/docker
ENV LANG=C.UTF-8
USER user
WORKDIR /workspace
CMD ["bash"]
