"""Diagrams as people and models write them, and ones that Mermaid refuses."""

import textwrap

VALID = [
    textwrap.dedent(text).strip("\n") + "\n"
    for text in (
        """
        flowchart TD
            %% the front end
            U([User]) -->|HTTP GET /todos| API[REST API<br/>FastAPI]
            API --> S["Service (core)"] --> DB[(PostgreSQL)]
            API -. caches .-> R{{Redis}}
            S -- reads and writes --> F[/todo.json/]
            A & B ==> C((Queue))
            C --- D{Valid?} -.-> E[[Worker]]
            D <--> G>Flag]
            subgraph back_end [Back end]
                direction LR
                auth-service:::hot --> user.store
                subgraph "Inner part"
                    endpoint(src/api/main.py) --x H
                end
            end
            classDef hot fill:#f96,stroke:#333,stroke-width:2px
            class API,S hot
            style DB fill:#bbf,color:white,stroke-dasharray: 5 5
            linkStyle 0,1 stroke:red
            click API "https://example.com" "Docs"
        """,
        """
        graph LR;
            用户-->前端[Vue3 前端（Vite）];
            前端 -- 请求 --> 后端{{网关}}
            后端-->|"读写 (SQL)"|数据库[(数据库)]
            subgraph 服务 层
                A1["`**粗体** text`"] ~~~ B2@{ shape: cyl, label: "Store" }
            end
            A-->B; B-->C
            subgraph CI/CD & Data - ops
                P["run `ls` now"] o--o Q[~/.config] -- read & write --> R[--flag] & S
                style P fill:steelblue,stroke-dasharray: 5, 5
            end
            M["two
            lines"] == yes ==> N
        """,
        "graph TD; A-->B; B-->C;",
        """
        sequenceDiagram
            autonumber
            actor U as The user
            box Back end
                participant API
                participant 数据库
            end
            U->>+API: POST /login {name, password}
            loop Every minute
                API-)数据库: ping (async)
            end
            alt valid
                API-->>-U: 200 OK
            else not valid
                API--xU: 401
            end
            par one
                activate U
            and two
                deactivate U
            end
            Note over U,API: A note
            Note right of API: 备注
            Web App->>api-gw: order #12
        """,
        """
        classDiagram
            direction LR
            class Store~T~ {
                <<interface>>
                +List~T~ items
                +load(path: str) dict
                -save()*
            }
            class 用户
            Store <|-- JsonStore : implements
            App "1" *-- "many" Todo : has
            App ..> Store
            App o-- Cache
            Todo : +bool done
            namespace Core {
                class Engine
            }
            note for App "The entry point"
        """,
        """
        stateDiagram-v2
            [*] --> Idle
            Idle --> Running : start (by hand)
            state "Waiting for input" as Waiting
            state Running {
                [*] --> 读取
                读取 --> Writing
                --
                [*] --> Watching
            }
            state pick <<choice>>
            note right of Idle : Nothing to do
            note left of Running
                Two lines
                of text
            end note
            Running --> [*]
        """,
        """
        erDiagram
            CUSTOMER ||--o{ ORDER : places
            ORDER ||--|{ LINE-ITEM : "is made of"
            用户 }|..|{ 地址 : 使用
            CUSTOMER {
                int id PK
                varchar(80) name UK "Full name"
                string[] tags
                decimal(10,2) credit
            }
        """,
        """
        C4Context
            title The shop
            Person(buyer, "Buyer", "Buys things")
            System_Boundary(shop, "Shop") {
                Container(web, "Web app", "Vue")
                ContainerDb(db, "数据库", "PostgreSQL", "Orders")
            }
            Rel(buyer, web, "Uses", "HTTPS")
        """,
        """
        architecture-beta
            group api(cloud)[API]
            service db(database)[Main store] in api
            service server(server)[Server] in api
            junction hub
            db:L -- R:server
            server:T --> B:hub
        """,
        """
        mindmap
          root((Todo app))
            Storage
              files[JSON files]
            命令行
        """,
    )
]

INVALID = [
    "",
    "Sorry, I cannot draw that.",
    "flowchart TD\n  A[Service (core)] --> B",
    "flowchart TD\n  A --> end",
    "flowchart TD\n  A -->",
    "flowchart TD\n  A -> B",
    "flowchart TD\n  A[Open --> B",
    "flowchart TD\n  subgraph S\n  A --> B",
    "flowchart TD\n  A --> B\n  end",
    "flowchart TD\n  A --> B\n  linkStyle 1 stroke:red",
    'flowchart TD\n  A[say "hi"] --> B',
    "flowchart TD\n  My Service --> B",
    "flowchart XY\n  A --> B",
    "sequenceDiagram\n  A->>B: hi\n  deactivate B",
    "sequenceDiagram\n  A->>B: hi\n  else no",
    "classDiagram\n  class A {\n  +x",
    "erDiagram\n  A ||--o{ B",
    "architecture-beta\n  service a\n  a:L -- R:b",
    "mindmap\n  one\n  two",
]

FIRST = 'flowchart TD\n    cli["CLI"] --> store[("todo.json")]\n'
WITH_CACHE = FIRST + '    cli --> cache["Cache (LRU)"]\n'
MINE = FIRST + "    cli --> mine\n"
MINE_WITH_CACHE = MINE + "    cli --> cache\n"
SEQUENCE_WITH_CACHE = VALID[3] + "    API->>Cache: get\n"
SAVED = [FIRST, WITH_CACHE, MINE_WITH_CACHE, SEQUENCE_WITH_CACHE]
"""What the assistant saves in the tests of whole turns."""
