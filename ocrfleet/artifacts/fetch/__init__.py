"""Getting files onto the controller, verified.

From git, the controller fetches one commit's folder listings and the one file, if the server can filter; other servers
send all of that commit's files. With no `ref`, a file that was deleted or moved is taken from the last commit that has
it. The search goes back 16 commits, then 64 more, and so on until it finds the file. That commit is pinned, so later
runs do not search. A file that is missing at a named `ref` is an error.

For weights, the hubs' own clients download, and ocrfleet then checks each file against the hub's listing, `expect` and
`sha256`. Their token variables apply. A folder is read where it lies, through symbolic links, without `.git`, `.cache`
and the clients' bookkeeping files. Git LFS pointers, unfinished downloads and empty folders are refused. In `exclude`,
`*` also matches `/`, and a folder's name leaves out all that is in it.

For an image, the controller asks the registry, or its mirror, for a tag's manifest and pins the sha256 of those bytes:
for a multi-arch image, the index. That digest is what gets deployed, so a moved tag changes nothing until `--repin`. An
image with no build for a host's architecture is refused. A name that has `@sha256:...` is taken as it is, with no
look-up and no such check.

Anonymous tokens work, and so do logins under `auths` in `config.json` of `$DOCKER_CONFIG` or `~/.docker`. Credential
helpers are not run. Logins stay on the controller: for a private registry, send images through the controller, or log
in as root on the hosts too.

Where `quay.io/ascend/vllm-ascend` is looked for, by the value of `mirrors.registry`:

- `{quay.io: m.daocloud.io/quay.io}`: `m.daocloud.io/quay.io/ascend/vllm-ascend`.
- `m.daocloud.io`: The same: a string goes before every name.
- `{quay.io/ascend: "http://mirror:5000/npu"}`: `mirror:5000/npu/vllm-ascend`, without TLS.

The longest beginning wins, in whole parts of the path. A name with no registry begins with `docker.io`. A mirror must
serve the manifest unchanged, as a pull-through cache or `skopeo copy --all` does; pulling and pushing one architecture
gives another digest.

Without `mirrors.pypi`, the indexes in `UV_INDEX`, `UV_EXTRA_INDEX_URL` and `PIP_EXTRA_INDEX_URL` are asked first. Then
comes the first that is set of `UV_DEFAULT_INDEX`, `UV_INDEX_URL`, `PIP_INDEX_URL` and `index-url` in `pip.conf`, or
else PyPI. A login may stand in a URL.

With `transfer.hosts_fetch`, hosts are given a file's address at the index, mirror or hub. They get none for a local
file, a member of an archive or a patch from git, none that holds a login or a signature, and none at a hub whose token
is set on the controller.

On the controller, `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` apply to indexes, URLs, hubs and uv. Write names and
addresses in `NO_PROXY`: not every client reads ranges.

For TLS, `SSL_CERT_FILE` replaces the public authorities. `REQUESTS_CA_BUNDLE`, `PIP_CERT`, or `cert` in `pip.conf` adds
to them. git gets the same authorities, unless `GIT_SSL_CAINFO` is set.

Downloads lie in `$XDG_CACHE_HOME/ocrfleet` (by default `~/.cache/ocrfleet`), named by hash. They resume after an
interruption, and runs can share the cache. A cached file is hashed before each deploy that uses it, and fetched again
if it is damaged. Your own files are hashed again only when their size, time or inode changes. Nothing is pruned; the
folder can be deleted between runs.
"""
