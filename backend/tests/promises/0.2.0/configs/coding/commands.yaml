# yaml-language-server: $schema=../schemas/coding-commands.schema.json
# The words that `crewyard code` understands without a model. Each entry is a regular expression,
# in any case. A copy in the config folder needs only the lists that it changes.

# A message is cut into clauses at punctuation and at these words.
joiners: ['\b(?:but|and|so|then)\b', '但是|可是|不过|然后|但']

# The lists from here to view_plan must match a whole clause.
proceed:
  - '(?:please )?(?:next(?: task| step| one)?|continue|proceed|go on|go ahead|move on|keep going)(?: please)?'
  - '(?:请|好的?)?(?:继续|繼續|下一步|下一个(?:任务)?|下一项|(?:继续|进行|进入)下一步)吧?'
fine:
  - 'ok(?:ay)?|yes|good|great|done|applied|thanks|thank you|please|lgtm|looks good|(?:it |that )?(?:works|worked)'
  - 'no (?:errors?|problems?|failures?)|(?:all )?(?:the )?tests? pass(?:es|ed)?'
  - '好的?|好了|行|可以|谢谢|完成了?|已应用|没有?(?:问题|报错|错误)了?|测试(?:都|全部)?通过了?'
failed:
  - '(?:it |that |this |the )?(?:tests? |build |patch |diff )?(?:still )?(?:fail(?:s|ed)?|(?:is|are) failing|crash(?:es|ed)|(?:does|did)(?: not|n.t) (?:work|apply|compile))'
  - '(?:还是|仍然)?(?:报错|出错|不行|(?:测试|编译|运行)?(?:失败|没有?通过|不通过|没过))了?'
view_architecture:
  - '(?:(?:view|show|display|see|print)(?: me)? )?(?:the )?(?:current )?(?:architecture(?: diagram)?|diagram)(?: please)?'
  - '请?(?:查看|显示|展示|看看|看)?(?:一下)?(?:当前的?)?架构图?'
view_plan:
  - '(?:(?:view|show|display|see|print)(?: me)? )?(?:the )?(?:current )?(?:plan|draft|status|progress|tasks|todo(?: list)?)(?: please)?'
  - '请?(?:查看|显示|展示|看看|看)?(?:一下)?(?:当前的?)?(?:计划|草案|进度|状态|任务(?:列表)?)'

# These must match the whole message. A group is the wish's number, or the file.
view_wishes:
  - '(?:(?:view|show|list)(?: me)? )?(?:the |my )?(?:standing )?(?:wishes|pins|pinned files)'
  - '(?:查看|显示|列出)?(?:我的)?(?:长期要求|偏好|固定的文件)'
clear_wishes:
  - '(?:clear|forget|drop) (?:all )?(?:the |my )?(?:standing )?wish(?:es| #?(\d{1,3}))'
  - '(?:清除|清空|忘掉|删除)(?:所有|全部|我的)?(?:长期要求|偏好) ?(\d{1,3})?'
pin: ['(?:pin |固定(?:文件)? ?)([^\s]*[./][^\s]*[a-z][^\s]*|[^\s]+file|"[^"]+")']
unpin: ['(?:unpin|取消固定)(?: all|全部| ?([^\s]+|"[^"]+"))?']

# The start of a message. The rest says what to change.
update_architecture:
  - '(?:please )?(?:update|refresh|redraw) (?:the )?(?:architecture(?: diagram)?|diagram)(?=$|\s*[:,.!;]|\s+(?:to|with)\b)'
  - '请?(?:更新|修改|刷新)(?:一下)?架构(?:图|(?=$|[\s:：,，。]))'

# Any other message goes to the Intent agent. If its model is "small", or its reply cannot be read,
# these are looked for in the message instead.
hints_of_failure:
  - '\b(?:fail\w*|errors?|exception|traceback|crash\w*|broken?|bug|wrong)\b|\w+Error\b|(?:not|n.t) (?:work|apply|compile|run|pass)'
  - '报错|出错|错误|失败|异常|崩溃|不行|不对|没有?通过|不通过|没过'
hints_of_no_failure:
  - '\b(?:no|without)(?: more| any)? (?:errors?|failures?|exceptions?|bugs?)\b|error (?:handling|messages?)'
  - '\b(?:I|we)(?:.ve| have)? (?:fixed|solved) (?:the|that|an?) \w+'
  - '(?:没有?|不再?|无)(?:报错|出错|错误|异常)|(?:错误|异常)处理'
hints_of_question:
  - '[?？]$|^(?:what|why|how|where|which|who|explain)\b'
  - '吗$|为什么|是什么|怎么|解释'
hints_of_request:
  - '^(?:please |(?:can|could) you )?(?:add|create|build|implement|write)\b'
  - '^(?:请|帮我|能不?能?)*(?:加|添加|增加|新增|创建|实现)'
# Said with "next", only these let the task be ticked. Anything else may be a report of failure.
hints_of_wish:
  - '^(?:please |from now on |now )?(?:use|prefer|keep|avoid|add|make|rename|remember|write|do(?: not|n.t) use)\b|\binstead\b'
  - '^(?:请|以后|之后|接下来|记得)*(?:改?用(?!不|户)|使用|不要用|别用|保持|加上|改成|注意)'
hints_of_architecture:
  - '\b(?:to|in|from) the (?:architecture(?: diagram)?|diagram)$'
  - '架构图[中里上]'
hints_of_nothing:
  - '^(?:hi|hello|hey|no|stop|wait|undo|retry|try again|skip(?: it| this)?(?: task| one| step)?|do(?: not|n.t) \w+|[a-z]{1,4})$'
  - '^(?:[你您]好|不|等等|撤销|重试|跳过(?:这个?)?(?:任务|一步)?|(?:先?不要?|别)继续)$'
