"""vLLM's flags, as people write them and as each version takes them.

For the vLLM of a shipped `lock`, flags are checked before any connection, against a table that was read out of that
version's parser. Any other vLLM is asked itself: one in an `image`, in a `lock` of your own, or with `vllm`,
`vllm-ascend` or `paddlex` under `packages`. That happens on each host that is new to the release, while the release is
staged and before any replica stops.

A table knows names, types, choices, the keys and types inside JSON settings such as `compilation-config`, and the
bounds of some numbers, such as `gpu-memory-utilization`. It takes what vLLM takes: `16k`, underscores, dotted keys, and
any beginning that only one flag has. It cannot tell whether a file exists on a host, or whether settings suit each
other or the model. The first replica shows that, and the rollout is then taken back.

`validate` also warns of:

- a shortened name, which a later vLLM may not take;
- a JSON key that vLLM would ignore;
- a `chat-template` that is a relative path;
- a dotted key beside its whole flag, since vLLM then drops the whole;
- where no table applies, a flag that every shipped vLLM refuses.

Asking a host takes as long as importing vLLM, and uses no device: it runs as the engines' user without the devices'
groups, or in a container with no device and no network. A refusal ends the deploy with exit code 1. If the parser
cannot be loaded, the deploy says so and goes on.

`waive: [flags]` on a service, or `--waive flags`, turns both checks off, as for a flag that your own patch adds.
"""
