def tool(sandbox, name, answer_seconds=None, **arguments):
    query = {} if answer_seconds is None else {"answerSeconds": answer_seconds}
    return sandbox.call("POST", f"/tools/runtime_{name}", arguments, **query)


def text(result, is_error=False):
    assert result["isError"] == is_error, result
    (block,) = result["content"]
    return block["text"]


def run(sandbox, command, **arguments):
    return tool(sandbox, "exec", command=command, **arguments)["structuredContent"]
