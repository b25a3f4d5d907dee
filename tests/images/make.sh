#!/bin/bash
# Makes the tests' images with buildah, umoci and skopeo, and pushes them to a registry whose files
# are /made/storage. It runs as root in the Debian that tools/assets/test-images.sh has made.
set -euo pipefail
rm -rf /made
mkdir -p /made/{archives,context,containers}
cd /made
export BUILDAH_ISOLATION=chroot CONTAINERS_STORAGE_CONF=/made/storage.conf
printf '[storage]\ndriver = "vfs"\ngraphroot = "/made/containers"\nrunroot = "/made/run"\n' >storage.conf

readonly REGISTRY=127.0.0.1:$((20000 + RANDOM % 10000))
cat >registry.yml <<END
version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: /made/storage}}
http: {addr: "$REGISTRY"}
END
docker-registry serve registry.yml 2>registry.log &

# buildah would otherwise raise these limits, which root in a container may not do.
build() {
  buildah build --quiet --layers --format docker --pull=never --ulimit "nproc=$(ulimit -Hu | sed s/unlimited/-1/)" \
    --ulimit "nofile=$(ulimit -Hn)" "$@" --file - context >/dev/null
}

push() {
  buildah push --quiet --tls-verify=false "${@:3}" "$1" "docker://$REGISTRY/$2"
}

# image NAME [OPTION...] <DOCKERFILE
image() {
  build --tag "$@"
  push "$1" "$1"
}

# with_tars NAME TAR...: layers exactly as they are, on top of busybox.
with_tars() {
  local name=$1 layer
  shift
  skopeo copy --quiet --src-tls-verify=false "docker://$REGISTRY/busybox" "oci:layout:$name"
  for layer in "$@"; do
    umoci raw add-layer --image "layout:$name" "$layer"
  done
  skopeo copy --quiet --dest-tls-verify=false "oci:layout:$name" "docker://$REGISTRY/$name"
}

cp /usr/bin/busybox context
echo hello >context/hello
base=$(buildah from scratch)
buildah add --quiet "$base" /base.tar >/dev/null
buildah config --cmd bash "$base"
buildah commit --quiet --rm "$base" docker.io/library/debian:trixie-slim >/dev/null
push debian:trixie-slim library/debian:trixie-slim

image busybox <<'END'
FROM scratch
COPY busybox /usr/bin/busybox
RUN ["/usr/bin/busybox", "sh", "-ec", "busybox=/usr/bin/busybox; $busybox --install -s /usr/bin; ln -s usr/bin /bin; mkdir -p /etc /root; mkdir -m 1777 /tmp || chmod 1777 /tmp; printf 'root:x:0:0::/root:/bin/sh\\napp:x:70:71::/home/app:/bin/sh\\n' >/etc/passwd; printf 'root:x:0:\\napp:x:71:\\nextra:x:72:app\\n' >/etc/group"]
END
push busybox library/busybox
push busybox private/busybox

image testbed <<'END'
FROM busybox
RUN mkdir -p /root/tools /testbed /etc/profile.d && chmod 700 /root && echo old >/testbed/code \
 && printf '#!/bin/sh\necho tool\n' >/root/tools/tool && chmod +x /root/tools/tool \
 && printf 'PATH=/bin\nfor each in /etc/profile.d/*.sh; do . $each; done\n' >/etc/profile
ENV PATH=/root/tools:/bin GREETING="héllo there" EMPTY=
WORKDIR /testbed
END
image no-shell <<'END'
FROM scratch
COPY busybox /app/echo
ENTRYPOINT ["/app/echo", "from"]
CMD ["the entrypoint"]
END
image named-user <<'END'
FROM busybox
RUN mkdir -p /home/app && chown app /home/app
USER app
WORKDIR /home/app
END
image numeric-user <<<$'FROM busybox\nUSER 4242\nENV HOME=/tmp'
image user-and-group <<<$'FROM busybox\nUSER app:extra\nWORKDIR /made/by/docker'
image volume <<<$'FROM busybox\nRUN mkdir /empty /full && echo kept >/full/file && chown 70:71 /empty\nVOLUME /empty /full'
image owners <<'END'
FROM busybox
RUN mkdir /m && cd /m && touch none setuid big && chmod 0 none && chmod 6755 setuid \
 && chown 65000:65001 big && mkdir -m 1777 sticky && mkdir -m 2750 setgid && mkdir -m 0 shut && mkfifo pipe
END
image links <<'END'
FROM busybox
RUN mkdir /l && cd /l && echo one >a && ln a b && ln a /c && ln -s a soft && ln -s /nowhere dangling \
 && ln -s "$(printf 'long/%.0s' $(seq 810))" long
RUN rm /l/b
END
image whiteouts <<'END'
FROM busybox
RUN mkdir -p /w/dir/sub /w/opaque /w/to-file && cd /w && touch gone dir/sub/x opaque/old to-dir to-file/x
RUN cd /w && rm -r gone dir opaque to-dir to-file && mkdir opaque to-dir && touch opaque/new to-file
RUN mkdir /w/dir && echo back >/w/gone
END
image names <<'END'
FROM busybox
RUN mkdir /n && cd /n && touch 'a b' näme '!first' -- -dash "$(printf 'x%.0s' $(seq 255))" "$(printf 'not\377utf8')" \
 && mkdir -p "$(printf 'd/%.0s' $(seq 200))"
END
image crowded <<<$'FROM busybox\nRUN mkdir /c && cd /c && seq 5000 | sed s/^/file-/ | xargs touch'
image sizes <<'END'
FROM busybox
RUN mkdir /s && for size in 0 1 4095 4096 4097 3000000; do head -c $size /dev/urandom >/s/$size; done \
 && truncate -s 20M /s/sparse && touch -d '2001-02-03 04:05:06' /s/1
END
image hundred < <(
  echo FROM busybox
  for number in $(seq 99); do
    echo "RUN echo $number >/last && head -c $((number % 10 < 6 ? 300000 : 10)) /dev/urandom >/file-$number"
  done
)
image attributes <<'END'
FROM debian:trixie-slim
RUN apt-get update && apt-get install --yes attr bindfs libcap2-bin && rm -rf /var/lib/apt/lists
RUN cp /usr/bin/true /capable && setcap cap_net_raw+ep /capable && setfattr -n user.note -v kept /capable
END
image database <<'END'
FROM debian:trixie-slim
RUN apt-get update && apt-get install --yes --no-install-recommends redis-server && rm -rf /var/lib/apt/lists
USER redis
WORKDIR /var/lib/redis
ENTRYPOINT ["redis-server"]
CMD ["--port", "6380"]
END

image zstd <<<$'FROM busybox\nCOPY hello /zstd'
push zstd zstd --format oci --compression-format zstd --force-compression
image arm64 --arch arm64 <<<$'FROM scratch\nCOPY hello /arm64'
buildah manifest create list >/dev/null
buildah manifest add list arm64 >/dev/null
buildah manifest push --quiet --all --tls-verify=false list "docker://$REGISTRY/arm64:index"
buildah manifest add list testbed >/dev/null
buildah manifest push --quiet --all --tls-verify=false list "docker://$REGISTRY/index"

tar --create --file empty.tar --files-from /dev/null
tar --create --file through.tar --directory context --transform 's|^|bin/|' hello
with_tars empty-layer empty.tar
with_tars through-a-link through.tar
# A few kilobytes, whose one file claims 8 GiB.
truncate --size 8G context/zeros
head --bytes 1M < <(tar --create --directory context zeros) >endless.tar
rm context/zeros
with_tars endless endless.tar

skopeo copy --quiet containers-storage:localhost/testbed docker-archive:archives/testbed.tar:testbed:1 \
  --additional-tag testbed:2
for tag in 1 2; do
  skopeo copy --quiet containers-storage:localhost/testbed "oci:two-tags:$tag"
done
tar --create --file archives/two-tags.tar --directory two-tags .
skopeo copy --quiet containers-storage:localhost/busybox docker-archive:archives/busybox.tar:busybox:latest
sed '/^RUN useradd/,$d' /Dockerfile | build --tag docker-base
build --tag docker </Dockerfile
# pip gets the roots of the machine that runs the tests.
rm -r context
cp -r /interpreter context
pip_roots=(--volume /roots.pem:/etc/roots.pem --env PIP_CERT=/etc/roots.pem --unsetenv PIP_CERT)
build --tag interpreter "${pip_roots[@]}" </interpreter/Dockerfile
sed '/^RUN useradd/,$d' /interpreter/Dockerfile | build --tag interpreter-base "${pip_roots[@]}"
for name in {docker,interpreter}{,-base}; do
  skopeo copy --quiet "containers-storage:localhost/$name" "docker-archive:archives/$name.tar:$name:test"
done
