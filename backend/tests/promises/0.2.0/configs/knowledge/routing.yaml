# yaml-language-server: $schema=../schemas/knowledge-routing.schema.json
# How documents are searched, and what each tenant may see.

defaults:
  threshold: 0.6 # a snippet that scores less is flagged low_confidence
  max_context_tokens: 4000
  timeout_seconds: 2 # then cached or keyword results are given
  modes: [keyword, vector, graph, hybrid]
  redact: [key, email, id_number, card, phone]
  # redact_patterns:
  #   staff_number: 'EMP-\d{6}'

  # For mode "auto", the first rule that matches decides. One whose mode is not allowed, or needs
  # vectors that the collection lacks, is passed over. "when" takes:
  #   identifier      the question is little more than a code, such as PO-42
  #   unknown_words   none of its words is in the documents, as when it is in another language
  #   named_subject   it names the title or a heading of a document
  # A rule may also have "contains", with phrases of which the question must hold one.
  rules:
    - when: [identifier]
      mode: keyword
      reason: The question is a code, which must match exactly.
    - mode: hybrid
      reason: Words and meaning together find more than either.
    # Where hybrid search cannot be used:
    - when: [unknown_words]
      mode: vector
      reason: The documents hold none of the question's words.
    - when: [named_subject]
      mode: graph
      reason: The question names a document, whose links may lead to the answer.
    - mode: keyword
      reason: The question is matched by its words.

# A key given for a tenant replaces the same key above.
tenants: {}
#  acme:
#    threshold: 0.8
#    modes: [keyword, graph]
#    domains: [public, support]
