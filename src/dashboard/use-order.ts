import { useState } from 'preact/hooks';
import { call } from './api.ts';

export interface Order<Reply> {
  /** Resolves with whether the controller accepted it. */
  send(path: string, method?: string, body?: unknown): Promise<boolean>;
  isSending: boolean;
  reply?: Reply;
  error?: string;
}

/** A request that someone makes by pressing a button. */
export function useOrder<Reply>(): Order<Reply> {
  const [state, setState] = useState<Omit<Order<Reply>, 'send'>>({ isSending: false });
  const send: Order<Reply>['send'] = async (path, method, body) => {
    setState(({ reply }) => ({ isSending: true, reply }));
    try {
      setState({ isSending: false, reply: await call<Reply>(path, method, body) });
      return true;
    } catch (error) {
      setState({ isSending: false, error: (error as Error).message });
      return false;
    }
  };
  return { ...state, send };
}
