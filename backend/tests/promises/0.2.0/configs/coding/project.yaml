# yaml-language-server: $schema=../schemas/coding-project.schema.json
# What `crewyard code` may read of a project. A copy in the config folder needs only the keys that
# it changes; a list there replaces the one here.

# Files with a project's own instructions, which every agent but the Intent agent is given. Those in
# a subfolder come with the files of that folder.
instructions: [AGENTS.md, CLAUDE.md, GEMINI.md, .cursorrules, ".cursor/rules/*.md*", .windsurfrules,
  .github/copilot-instructions.md, CONVENTIONS.md]

# The tools that crewai/tools.yaml lists for these MCP servers are offered as editor context.
editor_servers: [editor]

# Names of files and folders that are passed over, beside .git and whatever git ignores.
skipped: [node_modules, __pycache__, .venv, venv, .tox, .mypy_cache, .pytest_cache, .ruff_cache,
  .hg, .svn, .gradle, .next, .nuxt, .DS_Store]

# Names that are never read or listed. "!" makes an exception.
secret: [.env, ".env.*", "*.env", .envrc, "!*.example", "!*.sample", "!*.template",
  "*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", "*.ppk", "*.gpg",
  "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", .ssh, .aws, .gnupg, .kube, kubeconfig,
  .netrc, _netrc, .npmrc, .pypirc, .pgpass, .htpasswd, .git-credentials, .dockercfg, .dev.vars,
  credentials, credentials.json, "credentials.y*ml", credentials.toml, "client_secret*.json",
  "service?account*.json", secret.json, "secret.y*ml", secrets.json, "secrets.y*ml", secrets.toml,
  secrets.txt, .secrets, "*.secret", "*.tfvars", "*.tfstate", "*.tfstate.*"]

# Suffixes of files that are not text. Others are known by their content.
binary: [png, jpg, jpeg, gif, webp, ico, bmp, pdf, zip, gz, tgz, xz, bz2, 7z, rar, jar, war, whl,
  class, pyc, so, dll, dylib, exe, o, a, wasm, woff, woff2, ttf, otf, mp3, mp4, mov, wav, docx,
  xlsx, pptx, db, sqlite, sqlite3, gguf, onnx, safetensors]

# Each programming language's suffixes and file names.
languages:
  Python: [.py, pyproject.toml, requirements.txt]
  JavaScript: [.js, .jsx, .mjs, .cjs, package.json]
  TypeScript: [.ts, .tsx, tsconfig.json]
  Vue: [.vue]
  Svelte: [.svelte]
  Go: [.go, go.mod]
  Rust: [.rs, Cargo.toml]
  Java: [.java, pom.xml]
  Kotlin: [.kt]
  Scala: [.scala, build.sbt]
  Clojure: [.clj, .cljs, .cljc, deps.edn]
  C: [.c]
  C++: [.cpp, .cc, .cxx, .hpp]
  C#: [.cs, .csproj]
  Swift: [.swift]
  Dart: [.dart, pubspec.yaml]
  Ruby: [.rb, Gemfile]
  PHP: [.php, composer.json]
  Elixir: [.ex, .exs]
  Haskell: [.hs]
  Lua: [.lua]
  R: [.r]
  Emacs Lisp: [.el]
  Shell: [.sh]
  SQL: [.sql]
