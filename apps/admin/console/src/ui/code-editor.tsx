import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { json } from '@codemirror/lang-json';
import { bracketMatching, indentOnInput, syntaxHighlighting } from '@codemirror/language';
import { EditorView, keymap, lineNumbers } from '@codemirror/view';
import { classHighlighter } from '@lezer/highlight';
import { Compartment } from '@codemirror/state';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import type { ControlProps } from './form.js';

interface EditorProps {
  readonly initial: string;
  readonly label: string;
  readonly control: ControlProps;
  readonly onChange: (text: string) => void;
}

const attributes = new Compartment();

/** For JSON. It is loaded only where something is edited. Tab leaves it, as it does any field. */
export default function CodeEditor({ initial, label, control, onChange }: EditorProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const latest = useRef(onChange);
  const [doc] = useState(initial);
  const [view, setView] = useState<EditorView>();
  useEffect(() => void (latest.current = onChange));
  useEffect(() => {
    const editor = new EditorView({
      doc,
      parent: parent.current ?? undefined,
      extensions: [
        [
          json(),
          syntaxHighlighting(classHighlighter),
          bracketMatching(),
          indentOnInput(),
          lineNumbers(),
          history(),
        ],
        [keymap.of([...defaultKeymap, ...historyKeymap]), EditorView.lineWrapping, attributes.of([])],
        EditorView.cspNonce.of(
          document.querySelector('meta[name=style-nonce]')?.getAttribute('content') ?? '',
        ),
        EditorView.updateListener.of(
          ({ docChanged, state }) => docChanged && latest.current(state.doc.toString()),
        ),
      ],
    });
    setView(editor);
    return () => editor.destroy();
  }, [doc]);
  const { id, 'aria-describedby': notes, 'aria-invalid': invalid } = control;
  useEffect(() => {
    const given = {
      id,
      tabindex: '0',
      'aria-label': label,
      'aria-describedby': notes,
      'aria-invalid': String(invalid),
    };
    view?.dispatch({ effects: attributes.reconfigure(EditorView.contentAttributes.of(given)) });
  }, [view, id, label, notes, invalid]);
  return <div ref={parent} className="editor" />;
}
